FROM rust:1.95-bookworm AS build
WORKDIR /build
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,target=/build/target,sharing=locked \
    cargo build --release --locked --bin driftwarden \
    && scripts/image-root.sh target/release/driftwarden /image

FROM scratch
COPY --from=build /image /
# In a pod the cluster's own CA is mounted. These serve a kubeconfig that names none.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /usr/share/doc/libc6/copyright /usr/share/doc/libc6/
COPY --from=build /usr/share/doc/gcc-12-base/copyright /usr/share/doc/libgcc-s1/
COPY LICENSE /usr/share/doc/driftwarden/
LABEL org.opencontainers.image.title="driftwarden" \
      org.opencontainers.image.description="Detects, records and reverts drift of Kubernetes Services and HorizontalPodAutoscalers" \
      org.opencontainers.image.licenses="Apache-2.0"
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
EXPOSE 9464
ENTRYPOINT ["/usr/local/bin/driftwarden"]
CMD ["run", "--listen", "0.0.0.0:9464"]

# scripts/demo.sh fills in the address and the certificate. The chart's webhook also sees pauses, accepts and modes.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: driftwarden}
webhooks:
  - name: review.driftwarden.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 1
    clientConfig: {url: "https://ADDRESS/review", caBundle: "CERTIFICATE"}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [services], operations: [CREATE, UPDATE, DELETE]}
      - {apiGroups: [autoscaling], apiVersions: [v2], resources: [horizontalpodautoscalers], operations: [CREATE, UPDATE, DELETE]}

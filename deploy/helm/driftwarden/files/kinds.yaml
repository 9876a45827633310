# The kinds that are known by name. The daemon takes its presets from here, and the chart its roles.
#
# preset: the preset that has the kind. `all` is no other than @all, which also has every kind that is not listed here.
#   With none, the kind is audited only if it is named.
# cluster: it is cluster-scoped. scale: an HPA can scale it. crd: its group has further kinds.

- {preset: workloads, group: apps, kind: Deployment, resource: deployments, short: deploy, scale: true}
- {preset: workloads, group: apps, kind: StatefulSet, resource: statefulsets, short: sts, scale: true}
- {preset: workloads, group: apps, kind: DaemonSet, resource: daemonsets, short: ds}
- {preset: workloads, group: batch, kind: CronJob, resource: cronjobs, short: cj}
- {preset: workloads, group: batch, kind: Job, resource: jobs}
- {preset: workloads, group: autoscaling, kind: HorizontalPodAutoscaler, resource: horizontalpodautoscalers, short: hpa}
- {preset: workloads, group: policy, kind: PodDisruptionBudget, resource: poddisruptionbudgets, short: pdb}

- {preset: network, kind: Service, resource: services, short: svc}
- {preset: network, group: networking.k8s.io, kind: Ingress, resource: ingresses, short: ing}
- {preset: network, group: networking.k8s.io, kind: IngressClass, resource: ingressclasses, cluster: true}
- {preset: network, group: networking.k8s.io, kind: NetworkPolicy, resource: networkpolicies, short: netpol}
- {preset: network, group: gateway.networking.k8s.io, kind: Gateway, resource: gateways, short: gtw, crd: true}
- {preset: network, group: gateway.networking.k8s.io, kind: HTTPRoute, resource: httproutes, crd: true}
- {preset: network, group: gateway.networking.k8s.io, kind: GRPCRoute, resource: grpcroutes, crd: true}

- {preset: access, kind: ServiceAccount, resource: serviceaccounts, short: sa}
- {preset: access, group: rbac.authorization.k8s.io, kind: Role, resource: roles}
- {preset: access, group: rbac.authorization.k8s.io, kind: RoleBinding, resource: rolebindings}
- {preset: access, group: rbac.authorization.k8s.io, kind: ClusterRole, resource: clusterroles, cluster: true}
- {preset: access, group: rbac.authorization.k8s.io, kind: ClusterRoleBinding, resource: clusterrolebindings, cluster: true}

- {preset: config, kind: ConfigMap, resource: configmaps, short: cm}
- {preset: config, kind: LimitRange, resource: limitranges, short: limits}
- {preset: config, kind: ResourceQuota, resource: resourcequotas, short: quota}

- {preset: all, kind: Namespace, resource: namespaces, short: ns, cluster: true}
- {preset: all, kind: PersistentVolume, resource: persistentvolumes, short: pv, cluster: true}
- {preset: all, kind: PersistentVolumeClaim, resource: persistentvolumeclaims, short: pvc}
- {preset: all, kind: PodTemplate, resource: podtemplates}
- {preset: all, kind: ReplicationController, resource: replicationcontrollers, short: rc, scale: true}
- {preset: all, group: admissionregistration.k8s.io, kind: MutatingAdmissionPolicy, resource: mutatingadmissionpolicies, cluster: true}
- {preset: all, group: admissionregistration.k8s.io, kind: MutatingAdmissionPolicyBinding, resource: mutatingadmissionpolicybindings, cluster: true}
- {preset: all, group: admissionregistration.k8s.io, kind: MutatingWebhookConfiguration, resource: mutatingwebhookconfigurations, cluster: true}
- {preset: all, group: admissionregistration.k8s.io, kind: ValidatingAdmissionPolicy, resource: validatingadmissionpolicies, cluster: true}
- {preset: all, group: admissionregistration.k8s.io, kind: ValidatingAdmissionPolicyBinding, resource: validatingadmissionpolicybindings, cluster: true}
- {preset: all, group: admissionregistration.k8s.io, kind: ValidatingWebhookConfiguration, resource: validatingwebhookconfigurations, cluster: true}
- {preset: all, group: apiextensions.k8s.io, kind: CustomResourceDefinition, resource: customresourcedefinitions, short: crd, cluster: true}
- {preset: all, group: apiregistration.k8s.io, kind: APIService, resource: apiservices, cluster: true}
- {preset: all, group: flowcontrol.apiserver.k8s.io, kind: FlowSchema, resource: flowschemas, cluster: true}
- {preset: all, group: flowcontrol.apiserver.k8s.io, kind: PriorityLevelConfiguration, resource: prioritylevelconfigurations, cluster: true}
- {preset: all, group: networking.k8s.io, kind: ServiceCIDR, resource: servicecidrs, cluster: true}
- {preset: all, group: node.k8s.io, kind: RuntimeClass, resource: runtimeclasses, cluster: true}
- {preset: all, group: resource.k8s.io, kind: DeviceClass, resource: deviceclasses, cluster: true}
- {preset: all, group: resource.k8s.io, kind: ResourceClaimTemplate, resource: resourceclaimtemplates}
- {preset: all, group: scheduling.k8s.io, kind: PriorityClass, resource: priorityclasses, short: pc, cluster: true}
- {preset: all, group: storage.k8s.io, kind: CSIDriver, resource: csidrivers, cluster: true}
- {preset: all, group: storage.k8s.io, kind: StorageClass, resource: storageclasses, short: sc, cluster: true}
- {preset: all, group: storage.k8s.io, kind: VolumeAttributesClass, resource: volumeattributesclasses, short: vac, cluster: true}

- {kind: Secret, resource: secrets}

# Only machines write these. A row with no kind stands for its whole group.
- {kind: Endpoints, resource: endpoints, short: ep}
- {kind: Event, resource: events, short: ev}
- {kind: Node, resource: nodes, short: "no", cluster: true}
- {kind: Pod, resource: pods, short: po}
- {group: apps, kind: ControllerRevision, resource: controllerrevisions}
- {group: apps, kind: ReplicaSet, resource: replicasets, short: rs, scale: true}
- {group: networking.k8s.io, kind: IPAddress}
- {group: resource.k8s.io, kind: ResourceClaim}
- {group: resource.k8s.io, kind: ResourceSlice}
- {group: storage.k8s.io, kind: CSINode}
- {group: storage.k8s.io, kind: CSIStorageCapacity}
- {group: storage.k8s.io, kind: VolumeAttachment}
- {group: authentication.k8s.io}
- {group: authorization.k8s.io}
- {group: certificates.k8s.io}
- {group: coordination.k8s.io}
- {group: discovery.k8s.io}
- {group: events.k8s.io}
- {group: internal.apiserver.k8s.io}
- {group: metrics.k8s.io}
- {group: custom.metrics.k8s.io}
- {group: external.metrics.k8s.io}
- {group: driftwarden.io}
- {group: acme.cert-manager.io}
- {group: aquasecurity.github.io}
- {group: reports.kyverno.io}
- {group: wgpolicyk8s.io}
- {group: cert-manager.io, kind: CertificateRequest, crd: true}
- {group: cilium.io, kind: CiliumEndpoint, crd: true}
- {group: cilium.io, kind: CiliumEndpointSlice, crd: true}
- {group: cilium.io, kind: CiliumIdentity, crd: true}
- {group: cilium.io, kind: CiliumNode, crd: true}
- {group: karpenter.sh, kind: NodeClaim, crd: true}

# KubeBlocks 0.9 (v1alpha1) and 1.x (v1). One document for each kind that owns Services.
format: 1
name: kubeblocks
owner: {group: apps.kubeblocks.io, versions: [v1, v1alpha1], kind: Component}
managers: [kubeblocks, "KubeBlocks *", manager]
let:
  - require: "!('kubeblocks.io/compact-mode' in owner.metadata.?annotations.orValue({}))"
  - name: isV1
    value: owner.apiVersion.endsWith('/v1')
  - name: labels
    value: >-
      merge({'app.kubernetes.io/instance': '', 'apps.kubeblocks.io/component-name': ''},
        owner.metadata.?labels.orValue({}))
  - name: identity
    value: >-
      {'app.kubernetes.io/managed-by': 'kubeblocks',
       'app.kubernetes.io/instance': labels['app.kubernetes.io/instance'],
       'apps.kubeblocks.io/component-name': labels['apps.kubeblocks.io/component-name']}
  - require: identity.all(key, identity[key] != '')
  - name: legacy
    value: owner.spec.?compDef.orValue('') == ''
  - name: definition
    get:
      from: {group: apps.kubeblocks.io, versions: [v1, v1alpha1], kind: ComponentDefinition}
      name: owner.spec.?compDef.orValue('')

  # The legacy path of 0.9 goes through the Cluster to a ClusterDefinition, and always says ClusterIP.
  - name: cluster
    get:
      from: {group: apps.kubeblocks.io, versions: [v1, v1alpha1], kind: Cluster}
      name: "legacy ? identity['app.kubernetes.io/instance'] : ''"
      namespace: owner.metadata.namespace
  - name: clusterDefinition
    get:
      from: {group: apps.kubeblocks.io, versions: [v1alpha1], kind: ClusterDefinition}
      name: "cluster == null ? '' : cluster.spec.?clusterDefinitionRef.orValue('')"
  - name: legacyEntries
    value: >-
      clusterDefinition == null ? [] : clusterDefinition.spec.?componentDefs.orValue([])
        .filter(d, has(d.service) && cluster.spec.?componentSpecs.orValue([]).exists(c,
          c.name == identity['apps.kubeblocks.io/component-name'] && c.?componentDefRef.orValue('') == d.name))
        .map(d, {'name': 'default', 'spec': {'type': 'ClusterIP', 'ports': d.service.?ports.orValue([])}})

  # An override replaces the type, the annotations and podService, even with empty values, and nothing else.
  - name: pairs
    value: >-
      (definition == null ? legacyEntries : definition.spec.?services.orValue([]))
        .map(e, {'entry': e, 'chosen': owner.spec.?services.orValue([]).filter(o, o.name == e.name).last().orValue(e),
                 'overridden': owner.spec.?services.orValue([]).exists(o, o.name == e.name)})
        .filter(p, (p.overridden || !p.entry.?disableAutoProvision.orValue(false))
          && p.entry.?serviceName.orValue('') != 'headless')
  - name: services
    value: >-
      pairs.map(p, {
        'name': owner.metadata.name + (p.entry.?serviceName.orValue('') == '' ? '' : '-' + p.entry.serviceName),
        'perPod': p.chosen.?podService.orValue(false),
        'role': p.entry.?roleSelector.orValue(''),
        'declaresPolicy': p.entry.?spec.?externalTrafficPolicy.orValue('') != '',
        'annotations': isV1 && definition != null
          ? merge(definition.spec.?annotations.orValue({}), owner.spec.?annotations.orValue({}),
              p.chosen.?annotations.orValue({}))
          : merge(p.chosen.?annotations.orValue({}), owner.spec.?annotations.orValue({})),
        'spec': merge(
          {'externalTrafficPolicy': p.chosen.?spec.?type.orValue('') == 'LoadBalancer' ? 'Local' : ''},
          p.entry.?spec.orValue({}),
          {'type': p.chosen.?spec.?type.orValue(''), 'selector': identity})
      })
  # The release phase is in selectors from v1.0.1, and the legacy path derives its role from the workload type.
  - name: versionDependent
    value: >-
      ['metadata.annotations["apps.kubeblocks.io/multi-cluster-service-placement"]']
      + (isV1 ? ['spec.selector["apps.kubeblocks.io/release-phase"]'] : [])
      + (legacy ? ['spec.selector["kubeblocks.io/role"]'] : [])
variant: "cluster == null ? owner.spec.?compDef.orValue('') : cluster.spec.?clusterDefinitionRef.orValue('')"
# The checks that set this condition come before the Services, and end the reconcile when they fail.
rejected: owner.?status.?conditions.orValue([]).exists(c, c.type == 'ProvisioningStarted' && c.status == 'False')
children:
  - kind: Service
    each: services.filter(s, !s.perPod)
    name: item.name
    fields:
      metadata.labels: identity
      metadata.annotations: item.annotations
      spec: "merge(item.spec, item.role == '' ? {} : {'selector': {'kubeblocks.io/role': item.role}})"
    unknown: versionDependent
    # 1.x updates only the type and selector of a Service that exists, and 0.9 keeps a policy that it finds.
    preferObserved: &observed >-
      (isV1 ? ['spec.ports'] : []) + (item.declaresPolicy ? [] : ['spec.externalTrafficPolicy'])

  # Which pods exist is not in the Component, so these are audited when present and never missed.
  - kind: Service
    each: services.filter(s, s.perPod)
    matches: name.startsWith(item.name + '-') && name.substring(size(item.name)).matches('^-[0-9]+$')
    fields:
      metadata.labels: identity
      metadata.annotations: item.annotations
      spec: >-
        merge(item.spec,
          {'selector': {'apps.kubeblocks.io/pod-name': owner.metadata.name + name.substring(size(item.name))}})
    unknown: versionDependent
    preferObserved: *observed
---
format: 1
name: kubeblocks
owner: {group: apps.kubeblocks.io, versions: [v1, v1alpha1], kind: Cluster}
managers: [kubeblocks, "KubeBlocks *", manager]
let:
  - require: "!('kubeblocks.io/compact-mode' in owner.metadata.?annotations.orValue({}))"
variant: owner.spec.?clusterDef.orValue(owner.spec.?clusterDefinitionRef.orValue(''))
# An entry that selects an unknown component or role fails the second of these.
rejected: >-
  owner.?status.?conditions.orValue([]).exists(c,
    c.type in ['ProvisioningStarted', 'ApplyResources'] && c.status == 'False')
children:
  - kind: Service
    # 0.9 can turn a sharding's entry into one Service per shard, under other names.
    each: owner.spec.?services.orValue([]).filter(s, s.?shardingSelector.orValue('') == '')
    let:
      - name: component
        value: item.?componentSelector.orValue('')
      - name: isSharding
        value: owner.spec.?shardings.orValue([]).exists(s, s.name == component)
      - name: selector
        value: >-
          merge({'app.kubernetes.io/managed-by': 'kubeblocks', 'app.kubernetes.io/instance': owner.metadata.name},
            component == '' ? {}
              : {(isSharding ? 'apps.kubeblocks.io/sharding-name' : 'apps.kubeblocks.io/component-name'): component},
            item.?roleSelector.orValue('') == '' ? {} : {'kubeblocks.io/role': item.roleSelector})
    name: "owner.metadata.name + (item.?serviceName.orValue('') == '' ? '' : '-' + item.serviceName)"
    fields:
      metadata.annotations: item.?annotations.orValue({})
      spec: >-
        merge({'externalTrafficPolicy': item.?spec.?type.orValue('') == 'LoadBalancer' ? 'Local' : ''},
          item.?spec.orValue({}), {'selector': selector})
    unknown: >-
      ['spec.selector["apps.kubeblocks.io/release-phase"]']
    preferObserved: "item.?spec.?externalTrafficPolicy.orValue('') == '' ? ['spec.externalTrafficPolicy'] : []"
---
format: 1
name: kubeblocks
owner: {group: workloads.kubeblocks.io, versions: [v1, v1alpha1], kind: InstanceSet}
managers: [kubeblocks, "KubeBlocks *", manager]
let:
  - require: "!owner.spec.?paused.orValue(false) && !owner.spec.?disableDefaultHeadlessService.orValue(false)"
children:
  - kind: Service
    name: owner.metadata.name + '-headless'
    fields:
      spec.type: "'ClusterIP'"
      spec.clusterIP: "'None'"
      spec.publishNotReadyAddresses: "true"
      spec.ports: >-
        owner.spec.?template.?spec.?containers.orValue([]).map(c, c.?ports.orValue([])).flatten().map(p, {
          'name': p.?name.orValue(p.?protocol.orValue('TCP').lowerAscii() + '-' + string(p.containerPort)),
          'port': p.containerPort,
          'protocol': p.?protocol.orValue('TCP'),
          'targetPort': has(p.name) ? p.name : p.containerPort
        })
    # Versions differ in the details of these ports, so what the operator wrote comes first.
    preferObserved: "['spec.ports']"

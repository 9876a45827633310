# NGINX Gateway Fabric, constructed: a class with no NginxProxy, a name that has to be shortened, children without an
# owner reference as before v2.5.0, patches, a health port, and a DaemonSet, which has no HPA.
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: bare}
spec: {controllerName: gateway.nginx.org/nginx-gateway-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: storefront-for-the-northern-and-the-western-sales-regions-blue, namespace: web}
spec:
  gatewayClassName: bare
  listeners: [{name: dns, port: 53, protocol: TCP}, {name: dns-udp, port: 53, protocol: UDP}]
---
apiVersion: v1
kind: Service
metadata:
  name: storefront-for-the-northern-and-the-western-sales-eea4f0d1-bare
  namespace: web
  labels: &labels
    app.kubernetes.io/name: storefront-for-the-northern-and-the-western-sales-eea4f0d1-bare
    app.kubernetes.io/instance: ngf
    app.kubernetes.io/managed-by: ngf-bare
    gateway.networking.k8s.io/gateway-name: storefront-for-the-northern-and-the-western-sales-regions-blue
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  selector: *labels
  ports:
    - {name: port-53-tcp, port: 53, targetPort: 53, protocol: TCP}
    - {name: port-53-udp, port: 53, targetPort: 53, protocol: UDP}
---
apiVersion: gateway.nginx.org/v1alpha2
kind: NginxProxy
metadata: {name: patched, namespace: web}
spec:
  ipFamily: dual
  kubernetes:
    service:
      type: LoadBalancer
      externalTrafficPolicy: Local
      patches:
        - {value: {spec: {allocateLoadBalancerNodePorts: false}}}
        - {type: Merge, value: {metadata: {annotations: {example.com/patched: "yes"}}}}
        - {type: JSONPatch, value: [{op: add, path: /spec/sessionAffinity, value: ClientIP}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: patched, namespace: web, uid: 00000000-0000-4000-8000-000000000511}
spec:
  gatewayClassName: bare
  infrastructure: {parametersRef: {group: gateway.nginx.org, kind: NginxProxy, name: patched}}
  listeners: [{name: https, port: 443, protocol: HTTPS}]
---
apiVersion: v1
kind: Service
metadata:
  name: patched-bare
  namespace: web
  labels: &labels
    app.kubernetes.io/name: patched-bare
    app.kubernetes.io/instance: ngf
    app.kubernetes.io/managed-by: ngf-bare
    gateway.networking.k8s.io/gateway-name: patched
  annotations: {example.com/patched: "yes"}
  ownerReferences:
    - {apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, name: patched, uid: 00000000-0000-4000-8000-000000000511, controller: true}
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  allocateLoadBalancerNodePorts: false
  sessionAffinity: ClientIP
  ipFamilyPolicy: PreferDualStack
  selector: *labels
  ports: [{name: port-443, port: 443, targetPort: 443, protocol: TCP}]
---
apiVersion: gateway.nginx.org/v1alpha2
kind: NginxProxy
metadata: {name: inner, namespace: web}
spec:
  ipFamily: ipv4
  kubernetes:
    service: {type: ClusterIP, externalTrafficPolicy: Local}
    daemonSet: {container: {readinessProbe: {expose: true}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: inner, namespace: web, uid: 00000000-0000-4000-8000-000000000512}
spec:
  gatewayClassName: bare
  infrastructure: {parametersRef: {group: gateway.nginx.org, kind: NginxProxy, name: inner}}
  listeners: [{name: https, port: 443, protocol: HTTPS}]
---
apiVersion: v1
kind: Service
metadata:
  name: inner-bare
  namespace: web
  labels: &labels
    app.kubernetes.io/name: inner-bare
    app.kubernetes.io/instance: ngf
    app.kubernetes.io/managed-by: ngf-bare
    gateway.networking.k8s.io/gateway-name: inner
  ownerReferences:
    - {apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, name: inner, uid: 00000000-0000-4000-8000-000000000512, controller: true}
spec:
  type: ClusterIP
  ipFamilyPolicy: SingleStack
  ipFamilies: [IPv4]
  selector: *labels
  ports:
    - {name: port-443, port: 443, targetPort: 443, protocol: TCP}
    - {name: health, port: 8081, targetPort: 8081, protocol: TCP}

type: ClusterIP
port: 80
metrics: false
# 0 leaves the HPA out.
maxReplicas: 8
password: ""

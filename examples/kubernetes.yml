# Three replicas of `uidgen serve` behind a Service, for Kubernetes 1.30 or later.
# First apply the ServiceAccount and Role of docs/kubernetes.md, and run `uidgen init` once as it says.
# Add no init container for that: it would take a store that has lost its Leases for a new one.
apiVersion: apps/v1
kind: Deployment
metadata: {name: uidgen}
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1} # an old pod stays until a new one is ready
  selector:
    matchLabels: {app: uidgen}
  template:
    metadata:
      labels: {app: uidgen}
    spec:
      serviceAccountName: uidgen
      enableServiceLinks: false # the Service would add variables named UIDGEN_…
      terminationGracePeriodSeconds: 40 # the sleep below, 21 s for requests, and the release
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: uidgen
          image: uidgen # built from the Dockerfile; put its name in your registry here
          args: [serve]
          env:
            - {name: UIDGEN_STORE, value: "kubernetes://"} # Leases in the pod's own namespace
          ports:
            - {name: http, containerPort: 8543}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          lifecycle:
            preStop: # go on serving until every node has stopped sending to this pod
              sleep: {seconds: 10}
          startupProbe: # a start waits for up to 3 minutes, for the API server or after `uidgen recover`
            httpGet: {path: /livez, port: http}
            periodSeconds: 2
            failureThreshold: 100
          livenessProbe: # draws no ID, so an outage of the API server restarts no pod
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 10 # at the connection limit, it may wait for a stalled client's place
          readinessProbe: # fails while no ID can be issued
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata: {name: uidgen}
spec:
  selector: {app: uidgen}
  ports:
    - {port: 80, targetPort: http}

# The gateway. docs/kubernetes.md says how to make its two Secrets.
apiVersion: v1
kind: Namespace
metadata:
  name: fumehood
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: fumehood, namespace: fumehood}
---
apiVersion: v1
kind: Service
metadata: {name: fumehood, namespace: fumehood}
spec:
  selector: {app: fumehood}
  ports:
    - {name: https, port: 443, targetPort: https}
  # A gateway that is not ready says why, and still serves the audit log and the admin.
  publishNotReadyAddresses: true
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: fumehood, namespace: fumehood}
spec:
  replicas: 1 # one process holds the data directory
  serviceName: fumehood
  selector:
    matchLabels: {app: fumehood}
  template:
    metadata:
      labels: {app: fumehood}
    spec:
      serviceAccountName: fumehood
      enableServiceLinks: false # they would be FUMEHOOD_ variables
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: gateway
          image: fumehood
          imagePullPolicy: IfNotPresent
          args:
            [serve, --listen, "0.0.0.0:8338", --tls-cert, /tls/tls.crt, --tls-key, /tls/tls.key]
          env:
            # Beneath the volume's root, which the gateway does not own and so cannot close.
            - {name: FUMEHOOD_DATA_DIR, value: /data/gateway}
            - name: FUMEHOOD_MASTER_KEY
              valueFrom:
                secretKeyRef: {name: fumehood-master-key, key: key}
          envFrom:
            - configMapRef: {name: fumehood-settings}
          ports:
            - {name: https, containerPort: 8338}
          startupProbe: # the gateway listens once it has proved a pod, whose image may need pulling
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - name: tls
          secret: {secretName: fumehood-tls}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}

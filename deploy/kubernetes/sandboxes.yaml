# The namespace that calls run in, and all that the gateway may do on the cluster.
apiVersion: v1
kind: Namespace
metadata:
  name: fumehood-sandboxes
  labels:
    # No stricter level admits the NET_ADMIN with which a pod's init container removes its network.
    # The admission policy below stands in for one.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: fumehood, namespace: fumehood-sandboxes}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, watch, delete, deletecollection]}
  # An exec over a WebSocket is a `get`, and from Kubernetes 1.35 a `create` as well.
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: fumehood, namespace: fumehood-sandboxes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fumehood}
subjects:
  - {kind: ServiceAccount, name: fumehood, namespace: fumehood}
---
# A second layer. The pods have no interface to send on.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny-all, namespace: fumehood-sandboxes}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
# Without this, the right to create a pod would be the right to take over a node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: fumehood-sandboxes}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  variables:
    - name: all
      expression: object.spec.containers + object.spec.?initContainers.orValue([])
  validations:
    - message: a sandbox shares no namespace with its node
      expression: >-
        !object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false) &&
        !object.spec.?hostIPC.orValue(false)
    - message: a sandbox has empty volumes alone, and no token
      expression: >-
        object.spec.?volumes.orValue([]).all(v, has(v.emptyDir)) &&
        !object.spec.?automountServiceAccountToken.orValue(true)
    - message: a sandbox has the default seccomp filter, and no other security option or port
      expression: >-
        object.spec.securityContext.?seccompProfile.type.orValue('') == 'RuntimeDefault' &&
        ([object.spec.securityContext] + variables.all.map(c, c.securityContext)).all(s,
          !has(s.seLinuxOptions) && !has(s.appArmorProfile)) &&
        variables.all.all(c, !has(c.ports) && !has(c.securityContext.seccompProfile) &&
          !has(c.securityContext.procMount))
    - message: a sandbox has no privileges, but NET_ADMIN and CHOWN in its init container
      expression: >-
        variables.all.all(c, !c.securityContext.?privileged.orValue(false) &&
          !c.securityContext.?allowPrivilegeEscalation.orValue(true) &&
          c.securityContext.?capabilities.drop.orValue([]) == ['ALL'] &&
          c.securityContext.?capabilities.add.orValue([]).all(a, a in ['CHOWN', 'NET_ADMIN'])) &&
        object.spec.containers.all(c, !has(c.securityContext.capabilities.add) &&
          c.securityContext.?runAsNonRoot.orValue(false))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: fumehood-sandboxes}
spec:
  policyName: fumehood-sandboxes
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: fumehood-sandboxes}

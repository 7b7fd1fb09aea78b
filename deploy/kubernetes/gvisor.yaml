# For nodes that have gVisor's containerd shim, on a cluster with no such class of its own.
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: gvisor}
handler: runsc

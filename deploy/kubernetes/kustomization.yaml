# Put in your own registry, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - gateway.yaml
  - sandboxes.yaml
  # - gvisor.yaml
images:
  - {name: fumehood, newName: registry.example.com/fumehood}
configMapGenerator:
  - name: fumehood-settings
    namespace: fumehood
    literals:
      - FUMEHOOD_SANDBOX__ENGINE=kubernetes
      - FUMEHOOD_SANDBOX__IMAGES__DEFAULT=registry.example.com/fumehood-default
      - FUMEHOOD_SANDBOX__HELPER_IMAGE=registry.example.com/fumehood-default
      - FUMEHOOD_SANDBOX__POOL_MIN=8
      # - FUMEHOOD_SANDBOX__RUNTIME=gvisor

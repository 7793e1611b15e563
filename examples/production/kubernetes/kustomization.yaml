# A fleet on your own Valkey. Set the image here, the host in ingress.yaml and Valkey's URL in feedfit.yaml. Then:
#   kubectl create secret generic feedfit --from-file=api-key --from-file=admin-key --from-file=metrics-key \
#     --from-file=valkey-password
#   kubectl apply -k .
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, scaling.yaml, services.yaml, ingress.yaml]
images:
  - {name: feedfit, newName: registry.example.com/feedfit, newTag: "1"}

# The ConfigMap's name has a hash of these files, so an edit is a rollout, and can be rolled back. An edit in place
# would reach only the pods that restart: feedfit does not watch its files, and the image has nothing to send SIGHUP with.
configMapGenerator:
  - name: feedfit
    files: [feedfit.yaml, treatments.csv]

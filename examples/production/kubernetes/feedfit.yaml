# feedfit's settings: see feedfit serve --help.
valkey: valkey://valkey:6379
treatments: /etc/feedfit/treatments.csv
listen: ":8080"
admin-listen: ":8081"
public-listen: ":8082"
# Kubernetes sends SIGTERM while it is still taking the pod out of its Services. This covers that, and the ingress's delay.
shutdown-delay: 15s

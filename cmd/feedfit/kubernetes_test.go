//go:build linux

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"feedfit/loadtest/valkeytest"
)

const manifests = "../../examples/production/kubernetes"

// startAPIServer runs Kubernetes' API server on loopback, with no nodes, and returns its kubectl.
func startAPIServer(t *testing.T) (kubectl func(args string) (string, error)) {
	run := func(name string, args ...string) {
		cmd := exec.CommandContext(t.Context(), valkeytest.Program(t, name), args...)
		must(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() }) // The context has killed it by then.
	}
	program, dir, authority := valkeytest.Program(t, "kubectl"), t.TempDir(), valkeytest.NewAuthority(t)
	etcd, port := "http://127.0.0.1:"+valkeytest.FreePort(t), valkeytest.FreePort(t)
	run("etcd", "--data-dir", dir+"/etcd", "--unsafe-no-fsync", "--listen-client-urls", etcd,
		"--advertise-client-urls", etcd, "--listen-peer-urls", "http://127.0.0.1:"+valkeytest.FreePort(t))
	pem := authority.Issue("127.0.0.1")
	must(t, os.WriteFile(dir+"/tokens", []byte("token,test,1,system:masters\n"), 0o600))
	run("kube-apiserver", "--etcd-servers", etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
		"--secure-port", port, "--endpoint-reconciler-type=none", "--tls-cert-file", pem, "--tls-private-key-file", pem,
		"--token-auth-file", dir+"/tokens", "--service-account-issuer=test", "--service-account-key-file", pem,
		"--service-account-signing-key-file", pem, "--service-cluster-ip-range=10.0.0.0/24")
	kubectl = func(args string) (string, error) {
		cmd := exec.CommandContext(t.Context(), program, "--server=https://127.0.0.1:"+port, "--token=token",
			"--certificate-authority", authority.File, "--kubeconfig", os.DevNull, "--cache-dir", dir, "--namespace=test")
		cmd.Args = append(cmd.Args, strings.Fields(args)...)
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	eventually(t, "the API server is ready", func() bool {
		_, err := kubectl("get --raw /readyz")
		return err == nil
	})
	return kubectl
}

type httpProbe struct{ HTTPGet struct{ Path string } }

// container is what the test uses of the pod's one container.
type container struct {
	Env                                         []struct{ Name, Value string }
	StartupProbe, ReadinessProbe, LivenessProbe httpProbe
}

func TestKubernetesTakesTheManifestsAndFeedfitTheirSettings(t *testing.T) {
	t.Parallel()
	kubectl := startAPIServer(t)
	do := func(args string) string {
		output, err := kubectl(args)
		if err != nil {
			t.Fatalf("kubectl %s: %v: %s", args, err, output)
		}
		return output
	}
	do("create namespace test")
	do("label namespace test pod-security.kubernetes.io/warn=restricted")
	do("apply --validate=strict --warnings-as-errors -k " + manifests)
	var pod container
	must(t, json.Unmarshal([]byte(do("get deployment feedfit -o jsonpath={.spec.template.spec.containers[0]}")), &pod))
	var files map[string]string
	name := do("get deployment feedfit -o jsonpath={.spec.template.spec.volumes[0].configMap.name}")
	must(t, json.Unmarshal([]byte(do("get configmap "+name+" -o jsonpath={.data}")), &files))

	// One folder stands in for both volumes.
	dir := t.TempDir()
	mounted := strings.NewReplacer("/etc/feedfit", dir, "/run/keys", dir)
	for _, key := range []string{"api-key", "admin-key", "metrics-key", "valkey-password"} {
		files[key] = key + "\n"
	}
	for name, text := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(mounted.Replace(text)), 0o600))
	}
	var env environment
	fromResources := map[string]string{"FEEDFIT_MAX_MEMORY": "2147483648", "GOMAXPROCS": "2"}
	for _, v := range pod.Env {
		env = append(env, v.Name+"="+mounted.Replace(v.Value)+fromResources[v.Name])
	}
	store := valkeytest.Start(t, "--requirepass", "valkey-password")
	s, _ := env.serves(t, "--valkey", store.URL(), "--public-listen", "127.0.0.1:0")
	for _, probe := range []httpProbe{pod.StartupProbe, pod.ReadinessProbe, pod.LivenessProbe} {
		_, err := fetch(t.Context(), s.Listen+probe.HTTPGet.Path, "")
		must(t, err)
	}
	_, list := callWithKey(t, s.Listen, "POST /rerank", "api-key", listRequest(1))
	equal(t, "a list has tickets", strings.Contains(list, `"ticket"`), true)
	_, metrics := callWithKey(t, s.Admin, "GET /metrics", "metrics-key", "")
	equal(t, "the store is up", strings.Contains(metrics, "feedfit_store_up 1"), true)
}

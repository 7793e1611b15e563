//go:build linux

package main

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"feedfit/loadtest/valkeytest"
)

var buildImage = flag.Bool("image", false, "build the Dockerfile with Buildah, which needs root, and run what it makes")

// image is the built image's files, and the settings that an engine would start it with.
type image struct {
	root   string
	Config struct {
		User       string
		Env        []string
		Entrypoint []string
	}
}

// newImage builds the Dockerfile with no registry. The Go image's stand-in is this
// machine's own programs and Go, with a bundle of authorities where Debian keeps it.
func newImage(t *testing.T, authorities string) (built image) {
	program, storage := valkeytest.Program(t, "buildah"), t.TempDir()
	run := func(program string, args ...string) string {
		t.Helper()
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s %s: %v: %s%s", program, args, err, out, &stderr)
		}
		return strings.TrimSpace(string(out))
	}
	buildah := func(args ...string) string {
		t.Helper()
		own := []string{"--root", storage + "/root", "--runroot", storage + "/run", "--storage-driver", "vfs"}
		return run(program, append(own, args...)...)
	}
	run("go", "mod", "download")
	goEnv := strings.Split(run("go", "env", "GOROOT", "GOMODCACHE", "GOCACHE"), "\n")

	standIn := buildah("from", "scratch")
	buildah("copy", standIn, authorities, "/etc/ssl/certs/ca-certificates.crt")
	buildah("copy", standIn, t.TempDir(), "/tmp")
	buildah("config", "--env", "PATH="+goEnv[0]+"/bin:/usr/bin:/bin", "--env", "GOPROXY=off",
		"--env", "GOMODCACHE="+goEnv[1], "--env", "GOCACHE="+goEnv[2], standIn)
	buildah("commit", standIn, "stand-in")

	args := []string{"build", "--isolation", "chroot", "--pull-never", "--format", "docker", "--tag", "feedfit"}
	for _, dir := range []string{"/usr", "/bin", "/lib", "/lib64", goEnv[0], goEnv[1]} {
		if _, err := os.Stat(dir); err == nil {
			args = append(args, "--volume", dir+":"+dir+":ro")
		}
	}
	buildah(append(args, "--volume", goEnv[2]+":"+goEnv[2], "--build-arg", "BUILDER=localhost/stand-in", "../..")...)
	built.root = buildah("mount", buildah("from", "--pull-never", "feedfit"))
	must(t, json.Unmarshal([]byte(buildah("inspect", "--type", "image", "--format", "{{.Config}}", "feedfit")), &built))
	return built
}

// command runs the entry point as the image's user, with only the image's files and environment.
func (im image) command(t *testing.T, args ...string) *exec.Cmd {
	user, _, _ := strings.Cut(im.Config.User, ":")
	id, err := strconv.ParseUint(user, 10, 32)
	must(t, err)
	cmd := exec.CommandContext(t.Context(), im.Config.Entrypoint[0], args...)
	cmd.Dir, cmd.Env = "/", im.Config.Env
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Chroot: im.root, Credential: &syscall.Credential{Uid: uint32(id), Gid: uint32(id)},
	}
	return cmd
}

func TestTheImageReachesTLSAndExports(t *testing.T) {
	if !*buildImage {
		t.Skip("-image runs it")
	}
	authority := valkeytest.NewAuthority(t)
	port := valkeytest.Start(t).ServeTLS(authority.Issue("127.0.0.1"))
	must(t, os.Chmod(authority.File, 0o644))
	im := newImage(t, authority.File)
	if info, err := os.Stat(filepath.Join(im.root, "tmp")); err != nil || info.Mode() != os.ModeDir|os.ModeSticky|0o777 {
		t.Errorf("/tmp is not for every user: %v", err)
	}
	for name, store := range map[string][]string{"folder": nil, "TLS": {"--valkey", "valkeys://127.0.0.1:" + port}} {
		t.Run(name, func(t *testing.T) {
			serving := im.command(t, slices.Concat(onFreePorts, store)...)
			logs, err := serving.StderrPipe()
			must(t, err)
			must(t, serving.Start())
			t.Cleanup(func() { _ = serving.Wait() }) // The context has killed it by then.
			s := awaitService(t, logs)
			post(t, s.Listen+"/report", reportOf(post(t, s.Listen+"/rerank", listRequest(1)).Videos[0].Ticket))

			if out, err := im.command(t, "healthcheck", "--listen", s.addr()).CombinedOutput(); err != nil {
				t.Errorf("healthcheck: %v: %s", err, out)
			}
			_, err = fetch(t.Context(), s.Admin+"/api/export", "")
			must(t, err)
			out, err := im.command(t, append([]string{"export"}, store...)...).Output()
			must(t, err)
			export, restored := filepath.Join(t.TempDir(), "export.jsonl"), t.TempDir()
			must(t, os.WriteFile(export, out, 0o600))
			must(t, command(t, "import", "--data-dir", restored, export).Run())
			if copied, _ := start(t, "--data-dir", restored); copied.plays(t) != 1 {
				t.Error("the export does not have the play")
			}
		})
	}
}

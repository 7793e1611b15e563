//go:build !race && linux

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"feedfit/loadtest/valkeytest"
)

func TestTheFeedPlaysAndReportsInFirefox(t *testing.T) {
	t.Parallel()
	firefox := valkeytest.Program(t, "firefox-esr", "firefox")
	checkEngine(t, func(page string) {
		profile := t.TempDir()
		// It can look up no name, and so reaches only the test's server.
		const settings = `user_pref("network.dns.disabled", true); user_pref("network.proxy.type", 0);`
		must(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(settings), 0o600))
		startProgram(t, firefox, "--headless", "--no-remote", "--profile", profile, page)
	})
}

func TestTheFeedPlaysAndReportsInWebKit(t *testing.T) {
	t.Parallel()
	driver, display := valkeytest.Program(t, "WebKitWebDriver"), valkeytest.Program(t, "xvfb-run")
	checkEngine(t, func(page string) {
		port := valkeytest.FreePort(t)
		startProgram(t, display, "--auto-servernum", driver, "--host=127.0.0.1", "--port="+port)
		sessions := "http://127.0.0.1:" + port + "/session"
		var opened struct{ Value struct{ SessionID string } }
		must(t, json.Unmarshal(command(t, sessions, `{"capabilities": {}}`), &opened))
		command(t, sessions+"/"+opened.Value.SessionID+"/url", fmt.Sprintf(`{"url": %q}`, page))
	})
}

// checkEngine has a browser open the page that runs clients/web/test/engine.js, and waits for its verdict.
func checkEngine(t *testing.T, open func(page string)) {
	mux, verdicts := newFixtures(t), make(chan string, 1)
	mux.HandleFunc("POST /verdict", func(_ http.ResponseWriter, r *http.Request) {
		verdict, _ := io.ReadAll(r.Body)
		verdicts <- string(verdict)
	})
	open(serve(t, mux).URL + "/test/?engine")
	select {
	case verdict := <-verdicts:
		if t.Log(verdict); !strings.HasPrefix(verdict, "passed") {
			t.Fail()
		}
	case <-time.After(3 * time.Minute):
		t.Error("the page gave no verdict")
	}
}

// startProgram runs one in a home of its own, and ends it with its children when the test ends.
func startProgram(t *testing.T, program string, args ...string) {
	home := t.TempDir()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = append(os.Environ(), "HOME="+home, "TMPDIR="+home, "no_proxy=*", "WEBKIT_DISABLE_COMPOSITING_MODE=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	// Its children hold this pipe, so that Wait waits for them too.
	cmd.Stderr, cmd.WaitDelay = new(bytes.Buffer), 10*time.Second
	must(t, cmd.Start())
	t.Cleanup(func() {
		if _ = cmd.Wait(); t.Failed() {
			t.Log(cmd.Stderr)
		}
	})
}

// command sends one to a WebDriver server, which may still be starting.
func command(t *testing.T, url, body string) []byte {
	for end := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
		must(t, err)
		answer, err := http.DefaultClient.Do(request)
		if err != nil && time.Now().Before(end) {
			continue
		}
		must(t, err)
		text, err := io.ReadAll(answer.Body)
		must(t, errors.Join(err, answer.Body.Close()))
		if answer.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s", url, text)
		}
		return text
	}
}

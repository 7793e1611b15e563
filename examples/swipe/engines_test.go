//go:build !race && linux

package main

import (
	"bytes"
	"encoding/json"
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

// firefoxSettings let it look up no name, so that it reaches only the test's server. The rest leave out the pages and
// processes that a new profile starts for itself.
const firefoxSettings = `
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("browser.aboutwelcome.enabled", false);
user_pref("browser.newtab.preload", false);
user_pref("browser.newtabpage.enabled", false);
user_pref("browser.preonboarding.enabled", false);
user_pref("browser.startup.homepage_override.mstone", "ignore");
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("dom.ipc.processPrelaunch.enabled", false);
`

func TestTheFeedPlaysAndReportsInFirefox(t *testing.T) {
	t.Parallel()
	firefox := valkeytest.Program(t, "firefox-esr", "firefox")
	checkEngine(t, func(page string) {
		profile := t.TempDir()
		must(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxSettings), 0o600))
		startProgram(t, firefox, "--headless", "--no-remote", "--profile", profile, page)
	})
}

func TestTheFeedPlaysAndReportsInWebKit(t *testing.T) {
	t.Parallel()
	driver, xvfb := valkeytest.Program(t, "WebKitWebDriver"), valkeytest.Program(t, "Xvfb")
	checkEngine(t, func(page string) {
		// xvfb-run hangs if Xvfb is ready before it has begun to wait, and two of it may choose one display.
		var display int
		_, err := fmt.Fscan(startProgram(t, xvfb, "-displayfd", "1", "-noreset", "-nolisten", "tcp"), &display)
		must(t, err)
		port := valkeytest.FreePort(t)
		startProgram(t, "env", fmt.Sprint("DISPLAY=:", display), driver, "--host=127.0.0.1", "--port="+port)
		server := "http://127.0.0.1:" + port
		valkeytest.Eventually(t, "the driver answers", func() bool {
			_, err := command(t, http.MethodGet, server+"/status", "")
			return err == nil
		})
		text, err := command(t, http.MethodPost, server+"/session", `{"capabilities": {}}`)
		must(t, err)
		var opened struct{ Value struct{ SessionID string } }
		must(t, json.Unmarshal(text, &opened))
		window := server + "/session/" + opened.Value.SessionID
		_, err = command(t, http.MethodPost, window+"/url", fmt.Sprintf(`{"url": %q}`, page))
		must(t, err)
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
func startProgram(t *testing.T, program string, args ...string) (stdout io.Reader) {
	home := t.TempDir()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = append(os.Environ(), "HOME="+home, "TMPDIR="+home, "no_proxy=*", "WEBKIT_DISABLE_COMPOSITING_MODE=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	// Its children hold this pipe, so that Wait waits for them too.
	cmd.Stderr, cmd.WaitDelay = new(bytes.Buffer), 10*time.Second
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		if _ = cmd.Wait(); t.Failed() {
			t.Log(cmd.Stderr)
		}
	})
	return stdout
}

// command sends one to a WebDriver server.
func command(t *testing.T, method, url, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	must(t, err)
	request.Close = true // A POST is not sent again if the server has just closed an idle connection.
	answer, err := (&http.Client{Timeout: 2 * time.Minute}).Do(request)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	if answer.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, text)
	}
	return text, err
}

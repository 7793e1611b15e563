package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// service is a feedfit of the example's own, on free loopback ports, with its data in a temporary folder.
type service struct {
	url, adminURL *url.URL

	dir     string
	process *exec.Cmd
}

func startService(ctx context.Context, root string) (*service, error) {
	dir, err := os.MkdirTemp("", "feedfit-swipe")
	if err != nil {
		return nil, err
	}
	s := &service{dir: dir}
	if err := s.start(ctx, root); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

// program is the feedfit command. Windows needs the suffix, and other systems do not mind it.
func (s *service) program() string { return filepath.Join(s.dir, "feedfit.exe") }

func (s *service) start(ctx context.Context, root string) error {
	// Profile-guided optimisation would add minutes to the first build, and symbols a second to each.
	if err := runIn(ctx, root, "go", "build", "-pgo=off", "-ldflags=-s", "-o", s.program(), "./cmd/feedfit"); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, s.program(), "serve", "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0",
		"--log-format", "json", "--max-wait", "5s", "--data-dir", filepath.Join(s.dir, "data"))
	// Settings that are meant for a real service must not send toy viewers to its store.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "FEEDFIT_") })
	logs, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	s.process = cmd

	var last string
	for lines := bufio.NewScanner(logs); lines.Scan(); last = lines.Text() {
		var line struct{ Listen, Admin string }
		if err := json.Unmarshal(lines.Bytes(), &line); err == nil && line.Listen != "" {
			s.url, s.adminURL = &url.URL{Scheme: "http", Host: line.Listen}, &url.URL{Scheme: "http", Host: line.Admin}
			go func() { _, _ = io.Copy(io.Discard, logs) }()
			return nil
		}
	}
	return fmt.Errorf("feedfit did not start: %s", last)
}

// stop throws the service's data away, so it need not shut down in order.
func (s *service) stop() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
	}
	_ = os.RemoveAll(s.dir)
}

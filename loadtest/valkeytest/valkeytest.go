// Package valkeytest runs real Valkey or Redis servers for tests, on free loopback ports.
package valkeytest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/valkey-io/valkey-go"
)

// Program finds the first of some programs. With none it skips the test, or fails it when CI is true.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	missing := strings.Join(names, " or ") + " is not installed; docs/development.md says how"
	if os.Getenv("CI") == "true" {
		t.Fatal(missing)
	}
	t.Skip(missing)
	return ""
}

// FreePort returns one that nothing on loopback was listening on.
func FreePort(t testing.TB) string {
	t.Helper()
	socket, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	return strconv.Itoa(socket.Addr().(*net.TCPAddr).Port)
}

// Server is one that the end of the test stops.
type Server struct {
	Port string
	*os.Process

	t    testing.TB
	args []string
	wait func() error
}

// Start runs a server that keeps nothing on disk, unless args say otherwise.
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	s := &Server{t: t, Port: FreePort(t)}
	s.args = slices.Concat([]string{"--bind", "127.0.0.1", "--port", s.Port, "--dir", t.TempDir(), "--save", ""}, args)
	s.run()
	t.Cleanup(s.Stop)
	return s
}

func (s *Server) run() {
	s.t.Helper()
	cmd := exec.CommandContext(context.WithoutCancel(s.t.Context()), Program(s.t, "valkey-server", "redis-server"), s.args...)
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.Process, s.wait = cmd.Process, cmd.Wait
	Eventually(s.t, "the server listens", func() bool {
		conn, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", "127.0.0.1:"+s.Port)
		return err == nil && conn.Close() == nil
	})
}

// Stop kills it, and waits.
func (s *Server) Stop() {
	_ = s.Kill() // it may be dead already
	_ = s.wait()
}

// Restart runs it again, with its port and folder.
func (s *Server) Restart() {
	s.Stop()
	s.run()
}

// URL is its address, for --valkey.
func (s *Server) URL() string { return "valkey://127.0.0.1:" + s.Port }

// Connect returns a function that gives one client of the server.
func (s *Server) Connect() func() (valkey.Client, error) {
	s.t.Helper()
	client, err := valkey.NewClient(valkey.ClientOption{InitAddress: []string{"127.0.0.1:" + s.Port}, DisableCache: true, DisableRetry: true})
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(client.Close)
	return func() (valkey.Client, error) { return client, nil }
}

// Do runs a command on this very server, and gives its answer as text.
func (s *Server) Do(words ...string) string {
	s.t.Helper()
	client, err := valkey.NewClient(valkey.ClientOption{InitAddress: []string{"127.0.0.1:" + s.Port}, DisableCache: true, ForceSingleClient: true})
	if err != nil {
		s.t.Fatal(err)
	}
	defer client.Close()
	answer, err := client.Do(s.t.Context(), client.B().Arbitrary(words...).Build()).ToAny()
	if err != nil {
		s.t.Fatal(words, err)
	}
	return fmt.Sprint(answer)
}

// StartCluster runs three primaries that share the slots, and returns the first.
func StartCluster(t testing.TB) *Server {
	t.Helper()
	var nodes []*Server
	var firstBus string
	for i, slots := range [][2]string{{"0", "5000"}, {"5001", "11000"}, {"11001", "16383"}} {
		bus := FreePort(t)
		node := Start(t, "--cluster-enabled", "yes", "--cluster-port", bus)
		node.Do("CLUSTER", "ADDSLOTSRANGE", slots[0], slots[1])
		if nodes = append(nodes, node); i == 0 {
			firstBus = bus
		} else {
			node.Do("CLUSTER", "MEET", "127.0.0.1", nodes[0].Port, firstBus)
		}
	}
	for _, node := range nodes {
		Eventually(t, "the cluster forms", func() bool { return strings.Contains(node.Do("CLUSTER", "INFO"), "cluster_state:ok") })
	}
	return nodes[0]
}

// Eventually fails the test if something has not come true within a generous time.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("it never came true that", what)
		}
	}
}

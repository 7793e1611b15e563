// Package valkeytest runs real Valkey or Redis servers for tests, on free loopback ports. It also has the helpers
// of every test that runs another program.
package valkeytest

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/valkey-io/valkey-go"
)

// Server is a server process, which is stopped when the test ends.
type Server struct {
	Port string
	*os.Process

	t        testing.TB
	args     []string
	password string
	wait     func() error
}

// Start runs a server that keeps nothing on disk, unless args say otherwise.
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	s := &Server{t: t, Port: FreePort(t)}
	s.args = slices.Concat([]string{"--bind", "127.0.0.1", "--port", s.Port, "--dir", t.TempDir(), "--save", ""}, args)
	s.args = append(s.args, "--repl-diskless-sync-delay", "0")
	if i := slices.Index(args, "--requirepass"); i >= 0 {
		s.password = args[i+1]
	}
	s.run()
	t.Cleanup(s.Stop)
	return s
}

// StartDurable runs a server that loses nothing when it is killed. It does not wait for the disk, which may be busy.
func StartDurable(t testing.TB) *Server {
	t.Helper()
	return Start(t, "--appendonly", "yes", "--appendfsync", "no")
}

func (s *Server) run() {
	s.t.Helper()
	program := Program(s.t, "valkey-server", "redis-server")
	cmd := exec.CommandContext(context.WithoutCancel(s.t.Context()), program, s.args...)
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.Process, s.wait = cmd.Process, cmd.Wait
	Eventually(s.t, "the server answers", s.answers)
}

// answers says whether the server has opened all its ports and loaded its data. Asking for a password counts.
func (s *Server) answers() bool {
	conn, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", s.Addr())
	if err != nil {
		return false
	}
	defer conn.Close()
	fmt.Fprint(conn, "PING\r\n")
	answer, err := bufio.NewReader(conn).ReadString('\n')
	return err == nil && !strings.HasPrefix(answer, "-LOADING")
}

// Stop kills the server, and waits for it to exit.
func (s *Server) Stop() {
	_ = s.Kill() // The server may be dead already.
	_ = s.wait()
}

// Restart runs the server again, with the same port and folder.
func (s *Server) Restart() {
	s.Stop()
	s.run()
}

// Addr is the server's host and port.
func (s *Server) Addr() string { return "127.0.0.1:" + s.Port }

// URL is the server's address, for --valkey.
func (s *Server) URL() string { return "valkey://" + s.Addr() }

// Connect returns a function that gives one client of the server.
func (s *Server) Connect() func() (valkey.Client, error) {
	s.t.Helper()
	client, err := valkey.NewClient(valkey.ClientOption{
		InitAddress: []string{s.Addr()}, Password: s.password, DisableCache: true, DisableRetry: true,
	})
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(client.Close)
	return func() (valkey.Client, error) { return client, nil }
}

// Do runs a command on this very server, and gives its answer as text.
func (s *Server) Do(words ...string) string {
	s.t.Helper()
	answer, err := s.try(words...)
	if err != nil {
		s.t.Fatal(words, err)
	}
	return answer
}

func (s *Server) try(words ...string) (string, error) {
	client, err := valkey.NewClient(valkey.ClientOption{
		InitAddress: []string{s.Addr()}, Password: s.password, DisableCache: true, ForceSingleClient: true,
	})
	if err != nil {
		return "", err
	}
	defer client.Close()
	answer, err := client.Do(s.t.Context(), client.B().Arbitrary(words...).Build()).ToAny()
	return fmt.Sprint(answer), err
}

// StartCluster runs three primaries, and returns the first.
func StartCluster(t testing.TB) *Server { return StartClusterNodes(t, 0)[0] }

// StartClusterNodes runs three primaries that share the slots evenly, and then replicas of the first.
func StartClusterNodes(t testing.TB, replicas int) (nodes []*Server) {
	t.Helper()
	var firstBus string
	slots := [][2]string{{"0", "5460"}, {"5461", "10922"}, {"10923", "16383"}}
	for i := range len(slots) + replicas {
		bus := FreePort(t)
		node := Start(t, "--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-node-timeout", "2000")
		if i < len(slots) {
			node.Do("CLUSTER", "ADDSLOTSRANGE", slots[i][0], slots[i][1])
		}
		if i == 0 {
			firstBus = bus
		} else {
			node.Do("CLUSTER", "MEET", "127.0.0.1", nodes[0].Port, firstBus)
		}
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		Eventually(t, "the cluster forms", func() bool {
			info := node.Do("CLUSTER", "INFO")
			return strings.Contains(info, "cluster_state:ok") &&
				strings.Contains(info, fmt.Sprint("cluster_known_nodes:", len(nodes)))
		})
	}
	if replicas == 0 { // The short timeout has hastened the forming, and there is no failover to wait for.
		for _, node := range nodes {
			node.Do("CONFIG", "SET", "cluster-node-timeout", "60000")
		}
	}
	for _, replica := range nodes[len(slots):] {
		replica.Do("CLUSTER", "REPLICATE", nodes[0].Do("CLUSTER", "MYID"))
		replica.AwaitPrimary()
	}
	return nodes
}

// AwaitPrimary waits until a replica has its primary's data.
func (s *Server) AwaitPrimary() {
	s.t.Helper()
	Eventually(s.t, "the replica is in step", func() bool {
		return strings.Contains(s.Do("INFO", "replication"), "master_link_status:up")
	})
}

// AwaitWrites waits until a replica has all that its primary has taken so far.
func (s *Server) AwaitWrites(primary *Server) {
	s.t.Helper()
	offset := func(of *Server) (n int64) {
		_, rest, _ := strings.Cut(of.Do("INFO", "replication"), "master_repl_offset:")
		if _, err := fmt.Sscan(rest, &n); err != nil {
			s.t.Fatal(err)
		}
		return n
	}
	written := offset(primary)
	Eventually(s.t, "the replica has the writes", func() bool { return offset(s) >= written })
}

// AwaitPromotion waits until a replica is a primary.
func (s *Server) AwaitPromotion() {
	s.t.Helper()
	Eventually(s.t, "the replica is promoted", func() bool {
		role, _ := s.try("ROLE") // Sentinel cuts off every client as it promotes a server.
		return strings.HasPrefix(role, "[master")
	})
}

// StartSentinel runs one sentinel, which watches a primary under the name "feedfit". Both have the password.
func StartSentinel(t testing.TB, primary *Server, password string) *Server {
	t.Helper()
	s := &Server{t: t, Port: FreePort(t), password: password}
	path := filepath.Join(t.TempDir(), "sentinel.conf")
	text := fmt.Sprintf(`bind 127.0.0.1
port %s
requirepass %s
sentinel monitor feedfit 127.0.0.1 %s 1
sentinel auth-pass feedfit %[2]s
sentinel down-after-milliseconds feedfit 3000
sentinel failover-timeout feedfit 3000
`, s.Port, password, primary.Port)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	s.args = []string{path, "--sentinel"}
	s.run()
	t.Cleanup(s.Stop)
	return s
}

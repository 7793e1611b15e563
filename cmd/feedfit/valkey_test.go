package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"feedfit/loadtest/valkeytest"
	"feedfit/playback"
)

// environment is the variables that a process gets beside the test's own.
type environment []string

// launch runs the service in a process of its own. If it ends without serving, the service is the zero value.
func (env environment) launch(t *testing.T, args ...string) (service, *transcript) {
	t.Helper()
	cmd, log, ended := command(t, slices.Concat(onFreePorts, args)...), new(transcript), make(chan struct{})
	cmd.Env, cmd.Stderr = append(cmd.Env, env...), log
	must(t, cmd.Start())
	go func() {
		defer close(ended)
		fmt.Fprintln(log, "ended:", cmd.Wait())
	}()
	t.Cleanup(func() { <-ended }) // The context has killed it by then.
	found := log.await(t, `"listen":"(.*?)","admin":"(.*?)"|ended:`)
	if found[1] == "" {
		return service{}, log
	}
	return service{"http://" + found[1], "http://" + found[2]}, log
}

func (env environment) serves(t *testing.T, args ...string) (service, *transcript) {
	t.Helper()
	s, log := env.launch(t, args...)
	if s == (service{}) {
		t.Fatal("it did not start:", log)
	}
	return s, log
}

// refuses checks that the service does not start, for a reason that matches a pattern.
func (env environment) refuses(t *testing.T, reason string, args ...string) (output string) {
	t.Helper()
	s, log := env.launch(t, args...)
	if s != (service{}) || !regexp.MustCompile("feedfit: .*"+reason).MatchString(log.String()) {
		t.Errorf("it did not refuse with %q: %s", reason, log)
	}
	return log.String()
}

// takesPlays reports enough plays to reach every shard.
func (s service) takesPlays(t *testing.T) {
	t.Helper()
	const clients = 30
	before := s.plays(t)
	for client := range clients {
		post(t, s.Listen+"/report", reportOf(post(t, s.Listen+"/rerank", listRequest(client)).Videos[0].Ticket))
	}
	equal(t, "new plays", s.plays(t)-before, clients)
}

func newTrustedAuthority(t *testing.T) (*valkeytest.Authority, environment) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux does SSL_CERT_FILE name the authorities to trust")
	}
	authority := valkeytest.NewAuthority(t)
	return authority, environment{"SSL_CERT_FILE=" + authority.File}
}

func TestValkeyWithTLSAndAPassword(t *testing.T) {
	t.Parallel()
	authority, trusting := newTrustedAuthority(t)
	port := valkeytest.Start(t, "--requirepass", "p@ss-right").ServeTLS(authority.Issue("127.0.0.1"))
	url := "valkeys://:p%40ss-right@127.0.0.1:" + port
	output := environment{}.refuses(t, "unknown authority", "--valkey", url) +
		trusting.refuses(t, "WRONGPASS", "--valkey", strings.Replace(url, "right", "wrong", 1)) +
		trusting.refuses(t, "valkey: must be a URL", "--valkey", strings.Replace(url, "%40", "%", 1))
	equal(t, "a password is in the output", strings.Contains(output, "ss-"), false)
	s, _ := trusting.serves(t, "--valkey", url)
	s.takesPlays(t)
}

// checksTheCertificateOf takes a URL that names localhost, and a node that is found from there as 127.0.0.1.
func checksTheCertificateOf(t *testing.T, node *valkeytest.Server, url string, by *valkeytest.Authority) {
	trusting := environment{"SSL_CERT_FILE=" + by.File}
	for _, host := range []string{"127.0.0.1", "localhost"} { // its own, and one that all nodes share
		node.Present(by.Issue(host))
		s, _ := trusting.serves(t, "--valkey", url)
		s.takesPlays(t)
	}
	node.Present(by.Issue("127.0.0.9"))
	trusting.refuses(t, `node 127.0.0.1:\d+: .*valid for 127.0.0.9, not 127.0.0.1`, "--valkey", url)
	node.Present(valkeytest.NewAuthority(t).Issue("127.0.0.1"))
	trusting.refuses(t, "unknown authority", "--valkey", url)
}

func TestSentinelWithACertificateForEachNode(t *testing.T) {
	t.Parallel()
	authority, _ := newTrustedAuthority(t)
	primary := valkeytest.Start(t)
	port := primary.ServeTLS(authority.Issue("127.0.0.1"))
	port = valkeytest.StartTLSSentinel(t, authority, authority.Issue("localhost"), port)
	checksTheCertificateOf(t, primary, "valkeys://localhost:"+port+"?master_set=feedfit", authority)
}

func TestAClusterWithACertificateForEachNode(t *testing.T) {
	t.Parallel()
	authority, trusting := newTrustedAuthority(t)
	nodes := valkeytest.StartClusterNodes(t, 0)
	var ports []string
	for i, host := range []string{"localhost", "127.0.0.1", "127.0.0.1"} {
		ports = append(ports, nodes[i].ServeTLS(authority.Issue(host)))
		nodes[i].Do("CONFIG", "SET", "cluster-node-timeout", "2000") // News of the port then spreads sooner.
	}
	for _, node := range nodes {
		valkeytest.Eventually(t, "every node knows every port", func() bool {
			known := node.Do("CLUSTER", "SHARDS")
			return !slices.ContainsFunc(ports, func(port string) bool { return !strings.Contains(known, "tls-port:"+port) })
		})
	}
	for _, node := range nodes {
		node.Do("CONFIG", "SET", "cluster-node-timeout", "60000")
	}
	checksTheCertificateOf(t, nodes[2], "valkeys://localhost:"+ports[0], authority)

	// From a node that is known by its address, the others are found by a name.
	for _, node := range []*valkeytest.Server{nodes[0], nodes[2]} {
		node.Present(authority.Issue("localhost"))
	}
	for _, node := range nodes {
		node.Do("CONFIG", "SET", "cluster-announce-hostname", "localhost", "cluster-preferred-endpoint-type", "hostname")
		node.Do("CONFIG", "SET", "cluster-node-timeout", "2000")
	}
	for _, node := range nodes {
		valkeytest.Eventually(t, "every node knows every name", func() bool {
			return strings.Count(node.Do("CLUSTER", "SHARDS"), "endpoint:localhost") == len(nodes)
		})
	}
	s, _ := trusting.serves(t, "--valkey", "valkeys://127.0.0.1:"+ports[1])
	s.takesPlays(t)
}

// documentedACL gives the rules that the manual asks for.
func documentedACL(t *testing.T) []string {
	pages, err := filepath.Glob("../../docs/*.md")
	must(t, err)
	for _, path := range pages {
		page, err := os.ReadFile(path)
		must(t, err)
		if rules := regexp.MustCompile("`(~feedfit:.*?)`").FindSubmatch(page); rules != nil {
			return strings.Fields(string(rules[1]))
		}
	}
	t.Fatal("the manual gives no ACL")
	return nil
}

// asUser makes a user on each server, and gives a URL that logs in to the first.
func asUser(rules []string, servers ...*valkeytest.Server) (url string) {
	for _, server := range servers {
		server.Do(slices.Concat([]string{"ACL", "SETUSER", "app", "on", ">password"}, rules)...)
	}
	return "valkey://app:password@" + servers[0].Addr()
}

func TestTheDocumentedACLDeniesNothing(t *testing.T) {
	t.Parallel()
	for name, layOut := range map[string]func(*testing.T) ([]*valkeytest.Server, string, environment){
		"one server": func(t *testing.T) ([]*valkeytest.Server, string, environment) {
			server := valkeytest.Start(t)
			return []*valkeytest.Server{server}, asUser(documentedACL(t), server), nil
		},
		"cluster": func(t *testing.T) ([]*valkeytest.Server, string, environment) {
			nodes := valkeytest.StartClusterNodes(t, 0)
			return nodes, asUser(documentedACL(t), nodes...), nil
		},
		"sentinel": func(t *testing.T) ([]*valkeytest.Server, string, environment) {
			primary := valkeytest.Start(t, "--requirepass", "other")
			asUser(documentedACL(t), primary)
			url := "valkey://app:password@" + valkeytest.StartSentinel(t, primary, "other").Addr() + "?master_set=feedfit"
			return []*valkeytest.Server{primary}, url, environment{"FEEDFIT_SENTINEL_PASSWORD=other"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			servers, url, env := layOut(t)
			s, log := env.serves(t, "--valkey", url)
			s.takesPlays(t)
			_, err := fetch(t.Context(), s.Admin+"/api/export", "")
			must(t, err)
			equal(t, "warnings of a crash", strings.Count(log.String(), "set appendonly yes"), len(servers))
			for _, server := range servers {
				equal(t, "denials", server.Do("ACL", "LOG"), "[]")
			}
		})
	}
}

func TestADeniedINFOIsToldOfAndNotAskedAgain(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	s, log := environment{}.serves(t, "--valkey", asUser([]string{"~feedfit:*", "+@all", "-@dangerous"}, server))
	valkeytest.Eventually(t, "it has checked the store twice more", func() bool { // A check sets a key in each partition.
		sets, _ := strconv.Atoi(regexp.MustCompile(`_set:calls=(\d+)`).FindStringSubmatch(server.Do("INFO", "all"))[1])
		return sets >= 3*playback.Partitions
	})
	s.takesPlays(t)
	equal(t, "warnings", strings.Count(log.String(), "add +info"), 1)
	if denials := server.Do("ACL", "LOG"); !strings.Contains(denials, " count:1 ") {
		t.Error("denials:", denials)
	}
}

func TestAnAllkeysPolicyOnAnyNodeIsRefused(t *testing.T) {
	t.Parallel()
	nodes := valkeytest.StartClusterNodes(t, 1)
	for i, policy := range map[int]string{0: "allkeys-lru", 2: "allkeys-lfu", 3: "allkeys-random"} {
		valkeytest.Eventually(t, "the first node offers the standby", func() bool {
			return strings.Count(nodes[0].Do("CLUSTER", "SHARDS"), "health:online") == len(nodes)
		})
		nodes[i].Do("CONFIG", "SET", "maxmemory-policy", policy)
		reason := nodes[i].Addr() + " has maxmemory-policy " + policy + ".*volatile-lru"
		environment{}.refuses(t, reason, "--valkey", nodes[0].URL())
		nodes[i].Do("CONFIG", "SET", "maxmemory-policy", "volatile-lru")
	}
	for _, node := range nodes {
		equal(t, "keys written", node.Do("DBSIZE"), "0")
	}
}

func TestAnAllkeysPolicyThatComesLaterRaisesTheAlarmAndAllowsOnlyExport(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	s, log := environment{}.serves(t, "--valkey", server.URL())
	awaitStore := func(up string) {
		valkeytest.Eventually(t, "feedfit_store_up is "+up, func() bool {
			metrics, err := fetch(t.Context(), s.Admin+"/metrics", "")
			return err == nil && strings.Contains(string(metrics), "\nfeedfit_store_up "+up)
		})
	}
	server.Do("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
	log.await(t, `"ERROR".*allkeys-lru`)
	awaitStore("0")
	s.takesPlays(t)

	export := filepath.Join(t.TempDir(), "export.jsonl")
	must(t, execute(t.Context(), io.Discard, io.Discard, "export", "--valkey", server.URL(), export))
	other := valkeytest.Start(t, "--maxmemory-policy", "allkeys-lru")
	err := execute(t.Context(), io.Discard, io.Discard, "import", "--valkey", other.URL(), export)
	equal(t, "an import is refused", strings.Contains(fmt.Sprint(err), "allkeys-lru"), true)

	server.Do("CONFIG", "SET", "maxmemory-policy", "noeviction")
	awaitStore("1")
}

package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/valkey-io/valkey-go"
)

// nodeSettings is what INFO tells of whether a node keeps what it acknowledges.
type nodeSettings struct {
	hidden   bool // INFO is denied
	noAOF    bool
	eviction string // its maxmemory-policy
}

// evictionError is nil unless the node may evict keys that do not expire.
func (s nodeSettings) evictionError(addr string) error {
	if !strings.HasPrefix(s.eviction, "allkeys") {
		return nil
	}
	return fmt.Errorf("valkey %s has maxmemory-policy %s, which evicts acknowledged plays and all that was learnt; "+
		"set it to volatile-lru", addr, s.eviction)
}

// nodes is the last known settings of a Valkey's nodes, by address.
type nodes map[string]nodeSettings

// inspect asks every node afresh. That also keeps a connection open to each, so that no plan spends its budget on
// dialling. A node that does not answer keeps the settings that it had.
func (known nodes) inspect(client valkey.Client, timeout time.Duration) nodes {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	var asking sync.WaitGroup
	var mu sync.Mutex
	found := nodes{}
	for addr, node := range client.Nodes() {
		asking.Go(func() {
			settings := readSettings(ctx, node, known[addr])
			mu.Lock()
			defer mu.Unlock()
			found[addr] = settings
		})
	}
	asking.Wait()
	return found
}

func readSettings(ctx context.Context, node valkey.Client, last nodeSettings) nodeSettings {
	if last.hidden { // Each denial would go to the node's ACL log.
		node.Do(ctx, node.B().Ping().Build())
		return last
	}
	info, err := node.Do(ctx, node.B().Info().Section("persistence", "memory").Build()).ToString()
	if isServerError(err, "NOPERM", "unknown command") {
		return nodeSettings{hidden: true}
	} else if err != nil {
		return last
	}
	field := func(name string) string {
		_, rest, _ := strings.Cut(info, "\n"+name+":")
		value, _, _ := strings.Cut(rest, "\r")
		return value
	}
	return nodeSettings{noAOF: field("aof_enabled") == "0", eviction: field("maxmemory_policy")}
}

func (known nodes) evictionError() (err error) {
	for addr, settings := range known {
		err = errors.Join(err, settings.evictionError(addr))
	}
	return err
}

// logRisks logs each risk that a node did not have before.
func (known nodes) logRisks(before nodes, log *slog.Logger) {
	for addr, now := range known {
		was := before[addr]
		if now.hidden && !was.hidden {
			log.Warn("Valkey denies INFO, so feedfit cannot tell whether it may lose acknowledged plays; "+
				"add +info to the user's ACL, and restart feedfit", "node", addr)
		}
		if now.noAOF && !was.noAOF {
			log.Warn("if Valkey crashes it will lose acknowledged plays; set appendonly yes and appendfsync always",
				"node", addr)
		}
		if err := now.evictionError(addr); err != nil && now.eviction != was.eviction {
			log.Error("Valkey is unsafe, and no new replica will start on it", "error", err)
		}
	}
}

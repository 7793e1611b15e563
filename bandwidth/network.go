package bandwidth

import "strings"

// Network is the kind of connection that a client says it is on.
type Network uint8

// The networks. The zero value is Unknown.
const (
	Unknown Network = iota
	WiFi
	Ethernet
	Cellular
	Cellular2G
	Cellular3G
	Cellular4G
	Cellular5G
)

// networks gives each network's name, and what to assume before measuring it.
// The priors are cautious judgements and are not fitted.
var networks = [...]struct {
	name        string
	kbps, rttMs float64
}{
	Unknown:    {"unknown", 5000, 60},
	WiFi:       {"wifi", 12_000, 40},
	Ethernet:   {"ethernet", 25_000, 30},
	Cellular:   {"cellular", 4000, 60},
	Cellular2G: {"2g", 120, 600},
	Cellular3G: {"3g", 1000, 150},
	Cellular4G: {"4g", 7000, 60},
	Cellular5G: {"5g", 20_000, 40},
}

// ParseNetwork reads a network's name in any letter case. Other text is Unknown.
func ParseNetwork(name string) Network {
	name = strings.TrimSpace(name)
	for n := range networks {
		if strings.EqualFold(name, networks[n].name) {
			return Network(n)
		}
	}
	return Unknown
}

func (n Network) String() string { return networks[n].name }

const classes = Cellular + 1

// class groups the networks that share a history. Phones flip between
// cellular generations far more often than their link changes.
func (n Network) class() Network { return min(n, Cellular) }

// informs says whether what was measured on class n may describe class other.
func (n Network) informs(other Network) bool { return n == other || n == Unknown }

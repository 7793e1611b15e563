package bandwidth

import (
	"cmp"
	"strings"
)

// Network is the kind of connection that a client says it is on.
type Network uint8

// These are the networks. Their numbers are stored. Those up to Other are also classes.
const (
	Unknown Network = iota // The client named no network.
	WiFi
	Ethernet
	Cellular
	Other // The client named a network that is not listed here, such as a VPN.
	Cellular2G
	Cellular3G
	Cellular4G
	Cellular5G

	Networks // how many there are
)

// networks gives each network's name, what to assume before measuring it, and what it can do at best.
// The priors are cautious judgements, and the limits are generous ones. Neither is fitted.
var networks = [...]struct {
	name              string
	kbps, rttMs       float64
	mostKbps, leastMs float64 // limits on a whole download
}{
	Unknown:    {"unknown", 7000, 60, 2_500_000, 3},
	WiFi:       {"wifi", 12_000, 40, 2_500_000, 3},
	Ethernet:   {"ethernet", 25_000, 30, 5_000_000, 1},
	Cellular:   {"cellular", 4000, 60, 2_500_000, 8},
	Other:      {"other", 7000, 60, 2_500_000, 3},
	Cellular2G: {"2g", 120, 600, 2000, 30},
	Cellular3G: {"3g", 1000, 150, 45_000, 15},
	Cellular4G: {"4g", 7000, 60, 500_000, 8},
	Cellular5G: {"5g", 20_000, 40, 2_500_000, 5},
}

// spellings are what browsers, Android, iOS and cross-platform plug-ins call
// the networks, in lower case and with only letters and digits.
var spellings = func() map[string]Network {
	all := map[string]Network{"": Unknown}
	for network, names := range map[Network]string{
		Unknown:    "unknown unspecified null undefined",
		WiFi:       "wifi wlan reachableviawifi",
		Ethernet:   "ethernet wiredethernet wired lan",
		Cellular:   "cellular cell mobile mobiledata wwan reachableviawwan cellularunknown",
		Cellular2G: "2g slow2g gsm gprs edge cdma cdma1x 1xrtt iden",
		Cellular3G: "3g umts wcdma hspa hspap hsdpa hsupa tdscdma ehrpd evdo evdo0 evdoa evdob " +
			"cdmaevdorev0 cdmaevdoreva cdmaevdorevb",
		Cellular4G: "4g lte ltea lteca 4glte",
		Cellular5G: "5g nr nrnsa nrsa 5gnr 5gnsa 5gsa",
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = network
		}
	}
	return all
}()

// constantPrefixes start the names of the platforms' constants, such as NETWORK_TYPE_LTE.
var constantPrefixes = []string{
	"ctradioaccesstechnology", "connectivityresult", "networktype", "connectiontype", "transport", "type", "cellular",
	"mobile", "cell",
}

// ParseNetwork reads a network's name, whatever its case and punctuation.
func ParseNetwork(name string) Network {
	if network, known := spellings[name]; known {
		return network
	}
	plain := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r > '~' {
			return r
		}
		return -1
	}, strings.ToLower(name))
	for _, prefix := range constantPrefixes {
		if network, known := spellings[plain]; known {
			return network
		}
		plain = strings.TrimPrefix(plain, prefix)
	}
	if network, known := spellings[plain]; known {
		return network
	}
	return Other
}

// ParseDownloadNetwork reads the name of the network that a download ran on. A phone that calls
// it "unknown" may be on any link, so such a download must not count for every class, as one with no name does.
func ParseDownloadNetwork(name string) Network {
	if name == "" {
		return Unknown
	}
	return cmp.Or(ParseNetwork(name), Other)
}

func (n Network) String() string { return networks[n].name }

const classes = Other + 1

// class groups the networks that share a history. Phones flip between
// cellular generations far more often than their link changes.
func (n Network) class() Network {
	if n > Other {
		return Cellular
	}
	return n
}

// Resembles says whether a viewer who got kbps on another network may stand in for those on n. Those of its class may,
// and those who named none, unless they were too fast to have been on an old cellular network.
func (n Network) Resembles(other Network, kbps float64) bool {
	const mostGain = 4
	isOld := n == Cellular2G || n == Cellular3G
	return (n == Unknown || other.class().appliesTo(n.class())) && (!isOld || kbps < mostGain*networks[n].kbps)
}

// appliesTo says whether what was measured on class n may describe class other.
func (n Network) appliesTo(other Network) bool { return n == other || n == Unknown }

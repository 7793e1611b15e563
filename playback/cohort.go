// Package playback decides how each video should be played: it holds the
// catalogue of player settings, sorts viewers into cohorts, and gives each
// cohort the treatments that AZEEM (Sharma et al., NSDI 2026) finds for it.
package playback

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// MaxNameBytes limits a device name or a treatment's id.
const MaxNameBytes = 256

// Cohort is a group of plays that one treatment should suit alike.
type Cohort struct {
	Device  string  `json:"device"` // spelt as DeviceName gives it
	Cluster Cluster `json:"network_cluster"`
	Content Content `json:"content"`
}

// Compare orders cohorts by device, then cluster, then content.
func (c Cohort) Compare(other Cohort) int {
	return cmp.Or(strings.Compare(c.Device, other.Device), cmp.Compare(c.Cluster, other.Cluster),
		cmp.Compare(c.Content, other.Content))
}

// UnknownDevice is the name of every device that gives no model.
const UnknownDevice = "unknown"

// DeviceName gives one spelling to a model's name, whatever its case, spacing and surrounding quotes.
func DeviceName(name string) string {
	name = unquote(FoldName(name))
	if name == "k" || IsPlaceholder(name) { // Chrome calls every Android model K.
		return UnknownDevice
	}
	return name
}

// FoldName normalises case, spacing and Unicode form as DeviceName does, so it suits any part of a name.
func FoldName(name string) string {
	if isPlain(name) {
		return strings.Clone(strings.ToLower(name))
	}
	var buffer [64]byte
	plain := buffer[:0]
	isGap := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	for word := range strings.FieldsFuncSeq(name, isGap) {
		for _, r := range word {
			plain = utf8.AppendRune(plain, unicode.ToLower(r))
		}
		plain = append(plain, ' ')
	}
	return norm.NFC.String(string(plain[:max(0, len(plain)-1)]))
}

// isPlain says that a name is printable ASCII, with single spaces only between its words. Nearly all are.
func isPlain(name string) bool {
	for i := range len(name) {
		if c := name[i]; c < ' ' || c > '~' || c == ' ' && (i == 0 || i == len(name)-1 || name[i-1] == ' ') {
			return false
		}
	}
	return true
}

// Cluster is a band of link quality.
type Cluster uint8

// The known clusters are in order from slow to fast.
const (
	UnknownCluster Cluster = iota
	Poor
	Fair
	Good
	Great
)

var clusterNames = []string{"unknown", "poor", "fair", "good", "great"}

func (c Cluster) String() string { return clusterNames[c] }

// MarshalText gives the cluster's name.
func (c Cluster) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads a cluster's name.
func (c *Cluster) UnmarshalText(name []byte) error {
	return unmarshalName(c, "network_cluster", clusterNames, name)
}

// ParseCluster reads a cluster's name in any letter case.
func ParseCluster(name string) (Cluster, bool) { return parseName[Cluster](clusterNames, name) }

// ClusterOf places a link by its rate, and one lower if its round trip is long.
func ClusterOf(kbps, rttMs float64) Cluster {
	cluster := Poor
	for _, from := range [...]float64{1500, 5000, 20_000} {
		if kbps >= from {
			cluster++
		}
	}
	if rttMs > 300 {
		return max(Poor, cluster-1)
	}
	return cluster
}

// Content is the best quality in which a video is on offer.
type Content uint8

// The qualities are in order from low to high.
const (
	SD Content = iota
	HD
	UHD
	// Contents is the number of qualities.
	Contents = iota
)

var contentNames = []string{"sd", "hd", "uhd"}

func (c Content) String() string { return contentNames[c] }

// MarshalText gives the quality's name.
func (c Content) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads a quality's name.
func (c *Content) UnmarshalText(name []byte) error {
	return unmarshalName(c, "content", contentNames, name)
}

// ParseContent reads a quality's name in any letter case.
func ParseContent(name string) (Content, bool) { return parseName[Content](contentNames, name) }

func parseName[T ~uint8](names []string, name string) (T, bool) {
	i := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) })
	return T(max(i, 0)), i >= 0
}

func unmarshalName[T ~uint8](into *T, field string, names []string, name []byte) error {
	value, ok := parseName[T](names, string(name))
	*into = value
	if !ok {
		return fmt.Errorf("%s: %.60q is not one of %s", field, name, strings.Join(names, ", "))
	}
	return nil
}

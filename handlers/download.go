package handlers

import (
	"strconv"

	"feedfit/bandwidth"
)

// download is an entry of either message's downloads.
type download struct {
	Bytes      value `json:"bytes"`
	DurationMs value `json:"duration_ms"`
	TTFBMs     value `json:"ttfb_ms"`
	AgeMs      value `json:"age_ms"`
	Cached     value `json:"cached"`
	Network    value `json:"network"`
}

// read checks types only. Whether the figures are possible is for package bandwidth.
func (d *download) read(f *fields, network bandwidth.Network) bandwidth.Download {
	out := bandwidth.Download{
		Bytes:      f.whole("bytes", d.Bytes),
		DurationMs: f.number("duration_ms", d.DurationMs),
		Cached:     f.flag("cached", d.Cached),
		Network:    network,
	}
	out.HasTTFB = !d.TTFBMs.absent()
	if out.HasTTFB {
		out.TTFBMs = f.number("ttfb_ms", d.TTFBMs)
	}
	out.HasAge = !d.AgeMs.absent()
	if out.HasAge {
		out.AgeMs = f.number("age_ms", d.AgeMs)
	}
	if name := f.name("network", d.Network); name != "" {
		out.Network = bandwidth.ParseDownloadNetwork(name)
	}
	return out
}

// skipped is an entry that was not used.
type skipped struct {
	Field  string `json:"field"`
	Reason string `json:"reason"`
	Detail string `json:"detail,omitempty"` // names the field of an invalid entry
}

func skip[Reason ~string](list string, index int, reason Reason) skipped {
	return skipped{Field: list + "[" + strconv.Itoa(index) + "]", Reason: string(reason)}
}

func appendDownloadSkips(list []skipped, skips []bandwidth.Skip, downloads []bandwidth.Download) []skipped {
	for _, s := range skips {
		entry := skip("downloads", s.Index, s.Reason)
		if s.Reason == bandwidth.Invalid {
			entry.Detail = entry.Field + "." + downloads[s.Index].Impossibility()
		}
		list = append(list, entry)
	}
	return list
}

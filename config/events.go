package config

import (
	"strings"

	"github.com/spf13/pflag"

	"feedfit/handlers/eventlog"
)

// EventLog is where and how much to log of decisions and plays.
type EventLog struct {
	Path        string // "" when there is no log
	Share       float64
	MaxBytes    int64
	BytesPerSec int64
}

func addEventLogFlags(flags *pflag.FlagSet) {
	flags.String("event-log", "", "`path` to log decisions and plays to, as JSON Lines; - is standard output")
	flags.Float64("event-log-share", 1, "share of clients whose events are logged")
	flags.String("event-log-size", "1GiB", "`size` of the event log's files in all, past which the oldest is deleted")
	flags.String("event-log-rate", "16MB", "most of the event log to write in a second, as a `size`")
}

func (v *values) eventLog() EventLog {
	e := EventLog{
		Path: strings.TrimSpace(v.GetString("event-log")), Share: v.number("event-log-share", 0, 1),
		MaxBytes: parseSize(v.GetString("event-log-size")), BytesPerSec: parseSize(v.GetString("event-log-rate")),
	}
	v.require(e.MaxBytes >= eventlog.LeastBytes, "event-log-size", "a size such as 10GB, of %dMiB or more",
		eventlog.LeastBytes>>20)
	v.require(e.BytesPerSec >= 1e5, "event-log-rate", "a size such as 5MB, of 0.1MB or more")
	return e
}

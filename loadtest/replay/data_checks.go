package replay

import (
	"fmt"
	"slices"

	"feedfit/playback/sheet"
)

// These checks find figures in the wrong unit, which would give a result that looks real.

// fault says why a video's length and size cannot both be true, or gives "".
func (v *video) fault() string {
	const shortestMs, longestMs, lowestKbps, highestKbps = 200, 86_400_000, 16, 200_000
	const cause = "are lengths in milliseconds, and sizes in bytes?"
	switch kbps := 8 * float64(v.sizeBytes) / v.durationMs; {
	case v.durationMs < shortestMs || v.durationMs > longestMs:
		return fmt.Sprintf("duration_ms: %v is not the length of a video; %s", v.durationMs, cause)
	case kbps < lowestKbps || kbps > highestKbps:
		return fmt.Sprintf("size_bytes: %d in %v ms is %.3g kbit/s, which no video has; %s",
			v.sizeBytes, v.durationMs, kbps, cause)
	}
	return ""
}

// A viewer may leave at once, or let a clip loop for minutes. So only the rows together show the wrong unit.
const leastPlayedShare, mostPlayedShare = 0.01, 50

// checkVideos takes a video for each of a sheet's rows.
func checkVideos(s *sheet.Sheet, videos []*video) error {
	for i, v := range videos {
		if fault := v.fault(); fault != "" {
			return s.Errorf(s.Rows[i].Line, "%s", fault)
		}
	}
	return checkPlayed(s.Name, "mean_play_ms", videos, func(v *video) float64 { return v.meanPlayMs / v.durationMs })
}

func checkViews(file string, views []view) error {
	return checkPlayed(file, "play_ms", views, func(v view) float64 { return v.playMs / v.durationMs })
}

// checkPlayed looks at the upper quartile of the shares of videos that were played, since many views are of no time.
func checkPlayed[Row any](file, column string, rows []Row, share func(Row) float64) error {
	shares := make([]float64, len(rows))
	for i, row := range rows {
		shares[i] = share(row)
	}
	slices.Sort(shares)
	if usual := shares[3*len(shares)/4]; usual < leastPlayedShare || usual > mostPlayedShare {
		return fmt.Errorf("%s: %s: is typically %.2g times the video's duration_ms; is it in milliseconds?",
			file, column, usual)
	}
	return nil
}

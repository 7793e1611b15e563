package replay

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"regexp"

	"golang.org/x/text/unicode/norm"

	"feedfit/playback/sheet"
)

// Data is what a replay runs on.
type Data struct {
	Files           []TraceFile
	GeneratedTraces bool
	GeneratedVideos bool

	views  []view
	viewed int // counts the distinct videos that have a view
}

type video struct {
	id         string
	durationMs float64
	meanPlayMs float64
	sizeBytes  int64
}

// view is one logged showing of a video.
type view struct {
	*video
	playMs float64
}

// Load is LoadFrom for traces in CSV files.
func Load(tracesPath, videosDir string) (*Data, error) {
	return LoadFrom(TraceSource{Path: tracesPath, Format: CSV}, videosDir)
}

// LoadFrom reads traces and videos, and generates whichever has no path.
func LoadFrom(traces TraceSource, videosDir string) (*Data, error) {
	d := &Data{GeneratedTraces: traces.Path == "", GeneratedVideos: videosDir == ""}
	var err error
	if d.GeneratedTraces {
		d.Files = generateTraces(rand.New(rand.NewPCG(0, 1)))
	} else {
		d.Files, err = traces.load()
	}
	if err != nil {
		return nil, err
	}
	if d.GeneratedVideos {
		d.views = generateViews(rand.New(rand.NewPCG(0, 2)))
	} else {
		d.views, err = loadViews(videosDir)
	}
	if err != nil {
		return nil, err
	}
	viewed := map[*video]bool{}
	for _, v := range d.views {
		viewed[v.video] = true
	}
	d.viewed = len(viewed)
	return d, nil
}

func loadViews(dir string) ([]view, error) {
	list, err := sheet.Open(filepath.Join(dir, "videos.csv"), "video_id", "duration_ms", "mean_play_ms", "size_bytes")
	if err != nil {
		return nil, err
	}
	videos, inOrder, err := readVideos(list)
	if err != nil {
		return nil, err
	}
	s, err := sheet.Open(filepath.Join(dir, "views.csv"), "video_id", "play_ms")
	if err != nil {
		return nil, err
	}
	var views []view
	err = eachRow(s, "video_id", []string{"play_ms"}, func(r sheet.Row, id string, n []float64) error {
		if videos[id] == nil {
			return s.Errorf(r.Line, "video_id: %q is not in videos.csv", id)
		}
		views = append(views, view{videos[id], n[0]})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return views, cmp.Or(checkVideos(list, inOrder), checkViews(s.Name, views))
}

func readVideos(s *sheet.Sheet) (videos map[string]*video, inOrder []*video, err error) {
	videos = map[string]*video{}
	numbers := []string{"duration_ms", "mean_play_ms", "size_bytes"}
	err = eachRow(s, "video_id", numbers, func(r sheet.Row, id string, n []float64) error {
		switch {
		case videos[id] != nil:
			return s.Errorf(r.Line, "video_id: %q is listed twice", id)
		case sheet.IsSummary(id):
			return s.Errorf(r.Line, "video_id: %q looks like a sum of other rows; take it out", id)
		case n[0] == 0:
			return s.Errorf(r.Line, "duration_ms: must be above 0")
		case n[2] < 1 || n[2] != math.Trunc(n[2]):
			return s.Errorf(r.Line, "size_bytes: must be a whole number above 0, not %v", n[2])
		}
		videos[id] = &video{id, n[0], n[1], int64(n[2])}
		inOrder = append(inOrder, videos[id])
		return nil
	})
	return videos, inOrder, err
}

// floatID is a whole-number id that a data tool has saved as 7.0.
var floatID = regexp.MustCompile(`^(\d+)\.0$`)

// eachRow gives each row's key and its numbers, which must not be negative.
func eachRow(
	s *sheet.Sheet, keyColumn string, numberColumns []string, use func(row sheet.Row, key string, numbers []float64) error,
) error {
	if len(s.Rows) == 0 {
		return fmt.Errorf("%s: has no rows below its header", s.Name)
	}
	keyAt, numbers := s.Column(keyColumn), make([]float64, len(numberColumns))
	for _, row := range s.Rows {
		if row.Cells[keyAt] == "" {
			return s.Errorf(row.Line, "%s: is blank", keyColumn)
		}
		for i, name := range numberColumns {
			var err error
			numbers[i], err = s.Number(row, s.Column(name))
			if err != nil {
				return err
			}
			if numbers[i] < 0 || numbers[i] > largestNumber {
				return s.Errorf(row.Line, "%s: must be from 0 to %g, not %v", name, largestNumber, numbers[i])
			}
		}
		key := floatID.ReplaceAllString(norm.NFC.String(row.Cells[keyAt]), "$1")
		if err := use(row, key, numbers); err != nil {
			return err
		}
	}
	return nil
}

package links

import (
	_ "embed"
	"testing"

	"feedfit/bandwidth"
	"feedfit/playback"
	"feedfit/playback/learner"
	"feedfit/playback/operator"
)

const storedName = "region/72650ddf6461a68c"

//go:embed testdata/region-format3.json
var storedRegion []byte

func TestAStoredRegionOpens(t *testing.T) {
	catalogue, err := playback.LoadCatalogue("")
	if err != nil {
		t.Fatal(err)
	}
	regions, group := NewRegions(), learner.NewGroup(playback.Files{Catalogue: catalogue}, new(operator.Commands))
	group.Learners = []learner.Learner{regions.Learner(&group.Documents)}
	if err := group.Load(storedName, storedRegion); err != nil {
		t.Fatal(err)
	}
	group.Publish()
	place := bandwidth.Place{Region: bandwidth.RegionOf("NO/2119"), Network: bandwidth.Cellular4G}
	if kbps := regions.Priors().For(place).Kbps; kbps < 3300 || kbps > 4000 || !regions.Priors().Names(place.Region) {
		t.Errorf("the prior is %v kbit/s", kbps)
	}
	if group.Load(storedName, []byte(`{"samples":["AA=="]}`)) == nil {
		t.Error("a damaged region was taken")
	}
}

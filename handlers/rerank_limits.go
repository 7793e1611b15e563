package handlers

import (
	"fmt"

	"feedfit/handlers/feed"
	"feedfit/rerank"
)

const maxAllowedTreatments = 1000

// readLimits reads what the viewer and their app can take.
func (r *rerankRequest) readLimits(f *fields, out *feed.Limits) {
	out.Reset()
	if !r.MaxKbps.absent() {
		out.MaxKbps = f.numberIn("max_bitrate_kbps", r.MaxKbps, 1, rerank.KbpsRange.High)
	}
	switch list := r.AllowedTreatments; {
	case list.absent():
	case list[0] != '[':
		f.fail("allowed_treatments", list, "a list of ids")
	case list.entries() > maxAllowedTreatments:
		f.refuse("allowed_treatments", "%d is more than the limit of %d", list.entries(), maxAllowedTreatments)
	default:
		ids := make([]string, 0, 32)
		for element := range list.elements() {
			id, ok := element.id()
			if !ok || !isName(id) {
				f.id(fmt.Sprintf("allowed_treatments[%d]", len(ids)), element)
			}
			ids = append(ids, id)
		}
		out.AllowOnly(ids)
	}
}

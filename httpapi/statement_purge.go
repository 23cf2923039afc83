package httpapi

import (
	"github.com/gamaydb/gamay/cluster/controller"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// outOfReach is what no purge can see into.
var outOfReach = []controller.Place{
	{Name: "backups and downloads", Detail: "those that were taken before keep their rows, as do old versions in a bucket that keeps them"},
	{Name: "logs and open cursors", Detail: "they may quote values, and so may the disk of a controller that is down"},
}

// purge erases the deleted rows and the dropped columns of a table's halves, and says where it could and could not.
func (s *Server) purge(c *statement, halves []*meta.Table) (outcome, error) {
	var places []controller.Place
	for _, t := range halves {
		visited, err := s.parts.Controller.Purge(c.ctx, t, s.parts.Node)
		if err != nil {
			return outcome{}, err
		}
		places = append(places, visited...)
	}
	columns := &format.Schema{Fields: []format.Field{
		{Name: "place", Type: format.String}, {Name: "purged", Type: format.Boolean}, {Name: "detail", Type: format.String},
	}}
	rows := vector.NewBatch(columns)
	for _, place := range append(places, outOfReach...) {
		purged := format.Value{Type: format.Boolean}
		if place.Purged {
			purged.Int = 1
		}
		rows[0].Append(format.Value{Type: format.String, Text: s.shownText(c.request, place.Name)})
		rows[1].Append(purged)
		rows[2].Append(format.Value{Type: format.String, Text: s.shownText(c.request, place.Detail)})
	}
	return outcome{columns: columns.Fields, rows: rows}, nil
}

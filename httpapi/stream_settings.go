package httpapi

import (
	"fmt"
	"strings"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/httpapi/auth"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// checkStreamSettings leaves it to server-wide admins to say where the server connects to, which files it reads
// and which variables it sends. A stream's client may take any of its settings for one of those, so the check
// lists the settings that are harmless, and not those that are not.
func (s *Server) checkStreamSettings(r *request, table *config.Table) error {
	if table.Stream == nil || r.user.MayEverywhere(auth.Admin) {
		return nil
	}
	var before map[string]string
	_, stored, _ := s.report(r).Spec(table.NameWithType())
	if stored != nil {
		before = stored.Stream.Properties
	}
	table, err := table.KeepSecrets(stored)
	if err != nil {
		return refusal.Invalid.Wrap(err)
	}
	for _, settings := range []map[string]string{table.Stream.Properties, before} {
		for key := range settings {
			value := table.Stream.Properties[key]
			harmless := key == "streamType" && value == "push" || strings.HasPrefix(key, "realtime.segment.") && !strings.Contains(value, "$")
			if !harmless && value != before[key] {
				return refusal.Forbidden.Errorf("only a server-wide admin may set the stream setting %s", key)
			}
		}
	}
	return nil
}

// checkTopic refuses to point a running table at another topic, in which its offsets would mean nothing.
func checkTopic(t *meta.Table, altered *config.Table) error {
	if t == nil || !t.Realtime() || t.Pushed() || t.Pause != nil || altered.Stream.Topic == t.Config.Stream.Topic {
		return nil
	}
	return fmt.Errorf("the offsets of table %s are those of topic %s: pause the table, change its topic, and resume it with "+
		"POST /tables/%[1]s/resumeConsumption?consumeFrom=smallest", t.RawName, t.Config.Stream.Topic)
}

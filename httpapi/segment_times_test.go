package httpapi_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestRetentionGoesByTimeAndNotByTheOrderOfText(t *testing.T) {
	t.Parallel()
	now := time.Now().UTC()
	// Each old value sorts after the recent one as text.
	for _, c := range []struct{ format, recent, old string }{
		{"1:MILLISECONDS:EPOCH", fmt.Sprint(now.UnixMilli()), "946684800000"},
		{"SIMPLE_DATE_FORMAT|yyyy-MM-dd", now.Format("2006-01-02"), "999-9-1"},
		{"TIMESTAMP", now.Format("2006-01-02 15:04:05"), "946684800000"},
	} {
		t.Run(c.format, func(t *testing.T) {
			t.Parallel()
			h := &hybrid{Client: start(t)}
			column := fmt.Sprintf(`"dataType":"STRING","format":%q`, c.format)
			unchecked := func(config string) string {
				return strings.Replace(config, `"tenants":{}`, `"ingestionConfig":{"segmentTimeValueCheck":false}`, 1)
			}
			h.CreateTable(schema("files", column), unchecked(keptFor("30", offline("files", "DAILY"))))
			old := fmt.Sprintf(`{"ts":%q}`+"\n", c.old)
			mixed := strings.Repeat(fmt.Sprintf(`{"ts":%q}`+"\n", c.recent), 1000) + old
			h.Upload("files", mixed)
			h.Upload("files", old)
			runRetention(h.Client)
			h.ExpectRows("SELECT COUNT(*) FROM files", "[[1001]]")
			h.Delete(fmt.Sprint("/segments/files/choose?type=OFFLINE&startTimestamp=-99999999999999&endTimestamp=", now.AddDate(0, 0, -2).UnixMilli()))
			h.ExpectRows("SELECT COUNT(*) FROM files", "[[1001]]")
		})
	}
}

func TestACommittedSegmentHasTheRangeOfItsTimes(t *testing.T) {
	t.Parallel()
	h := &hybrid{Client: start(t)}
	h.CreateTable(schema("h", `"dataType":"STRING","format":"SIMPLE_DATE_FORMAT|yyyy-MM-dd"`), pushed("h"))
	h.push(`{"ts":"2023-12-30"}` + "\n" + `{"ts":"2023-9-1"}` + "\n" + `{"ts":"2023-10-05"}` + "\n")
	h.commit()
	h.AwaitRows("SELECT DISTINCT CAST($startTime AS STRING) LIKE '2023-09-01%', CAST($endTime AS STRING) LIKE '2023-12-30%' FROM h", "[[true,true]]")
}

func TestNoValueOfAPatternIsPrunedAway(t *testing.T) {
	t.Parallel()
	for format, segments := range map[string][][]int64{
		// The clocks skipped from 02:00 to 03:00 in March, and showed 01:00 twice in November.
		"yyyyMMddHH|America/New_York":   {{2024031002}, {2024031002, 2024031005}, {2024031001, 2024031003}, {2024110301}, {2024110300, 2024110302}},
		"yyyyMMddHHmm|America/New_York": {{202403100230, 202403100300}, {202403100159, 202403100245, 202403100310}, {202411030130}},
		"yyyyMMdd|Pacific/Apia":         {{20111230}, {20111229, 20111231}}, // it skipped a whole day
		"yyyyMMdd":                      {{2024091, 20240902}, {20240903}},
	} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			c := start(t)
			c.CreateTable(schema("t", `"dataType":"LONG","format":"SIMPLE_DATE_FORMAT|`+format+`"`), offline("t", "DAILY"))
			rows := map[int64]int{}
			for _, values := range segments {
				var lines string
				for _, value := range values {
					lines += fmt.Sprintf(`{"ts":%d}`+"\n", value)
					rows[value]++
				}
				c.Upload("t", lines)
			}
			for value, count := range rows {
				below := 0
				for other, n := range rows {
					if other <= value {
						below += n
					}
				}
				c.ExpectRows(fmt.Sprint("SELECT COUNT(*) FROM t WHERE ts = ", value), fmt.Sprintf("[[%d]]", count))
				c.ExpectRows(fmt.Sprint("SELECT COUNT(*) FROM t WHERE ts <= ", value), fmt.Sprintf("[[%d]]", below))
			}
			if c.Query("SELECT COUNT(*) FROM t WHERE ts = 1").NumSegmentsPrunedByBroker == 0 {
				t.Error("the segments whose values are all regular are not pruned")
			}
		})
	}
}

func TestEveryTypeOfTimeIsPrunedByItsValues(t *testing.T) {
	t.Parallel()
	for column, values := range map[string][3]string{
		`"dataType":"DATE"`:                                   {"'2024-03-09'", "'2024-03-10'", "'2024-03-11'"},
		`"dataType":"TIMESTAMP(6)"`:                           {"'2024-03-09 00:00:00.000001'", "'2024-03-10 00:00:00.000999'", "'2024-03-11 00:00:00'"},
		`"dataType":"DECIMAL(12,2)","format":"EPOCH|SECONDS"`: {"1700000000.25", "1700000100.75", "1700000200"},
	} {
		c := start(t)
		c.CreateTable(schema("t", column), offline("t", "DAILY"))
		for _, value := range values {
			c.Upload("t", `{"ts":`+strings.ReplaceAll(value, "'", `"`)+"}")
		}
		for i, value := range values {
			c.ExpectRows("SELECT COUNT(*) FROM t WHERE ts = "+value, "[[1]]")
			c.ExpectRows("SELECT COUNT(*) FROM t WHERE ts >= "+value, fmt.Sprintf("[[%d]]", 3-i))
		}
	}
}

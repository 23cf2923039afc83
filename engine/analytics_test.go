package engine

import "testing"

func TestFunnelsInSQL(t *testing.T) {
	market(t).expectEverywhere(t,
		"SELECT FUNNEL_COUNT(STEPS(amount > 4, ts > 120), CORRELATE_BY(buyer), SETTINGS('bitmap')) FROM sales", "[1 1]",
		"SELECT funnelCount(CORRELATE_BY(buyer, id), STEPS(amount > 1, ts > 110)) FROM sales", "[3 2]",
		"SELECT funnelCount(STEPS(amount > 4), CORRELATE_BY(buyer)) FROM sales WHERE id < 0", "[0]",
		"SELECT funnelCount(STEPS(amount > 4, ts > 120)) FROM sales", "700: …",
		"SELECT buyer, funnelMaxStep(ts, 101, 2, amount = 5, amount = 7) FROM sales WHERE buyer < 3 GROUP BY buyer ORDER BY buyer", "1,2; 2,0",
		"SELECT funnelMaxStep(ts, 100, 2, amount = 5, amount = 7) FROM sales", "1",
		"SELECT funnelMaxStep(CAST(ts AS TIMESTAMP), INTERVAL '1' SECOND, 2, buyer = 9, buyer = 1) FROM sales", "2",
		"SELECT funnelMaxStep(ts, INTERVAL '1' SECOND, 1, buyer = 9) FROM sales", "700: …",
	)
}

func TestValuesAtExtremes(t *testing.T) {
	market(t).expectEverywhere(t,
		"SELECT exprMax(id, amount), expr_min(id, buyer, -ts), exprMax(buyer, id), exprMax(id, buyer) FROM sales", "11,11,<nil>,13",
		"SELECT exprMax(id, buyer) FROM sales WHERE id = 14", "<nil>",
		"SELECT approx_top_k(tags, 2), approx_top_k(city) FROM people", "[b a],[rome oslo]",
	)
}

func TestSetOperationsOnThetaSketches(t *testing.T) {
	const count = "SELECT distinctCountThetaSketch(buyer, 'nominalEntries=64', 'amount > 4', 'ts > 110', "
	market(t).expectEverywhere(t,
		count+"'SET_UNION($1, SET_DIFF($0, $2))') FROM sales", "1",
		count+"'$2') FILTER (WHERE id < 13) FROM sales", "2",
		count+"'SET_DIFF($2, $1)') FROM sales GROUP BY id > 11 ORDER BY 1", "0; 2",
		count+"'SET_UNION($1, $3)') FROM sales", "700: …",
		"SELECT getThetaSketchEstimate(distinctCountRawThetaSketch(buyer, '', 'id > 11', 'SET_DIFF($0, $1)')) FROM sales", "1",
		"SELECT distinctCountThetaSketch(s, '', 'n > 1', 'SET_INTERSECT($0, $1)') FROM ("+
			"SELECT fromBase64(distinctCountRawThetaSketch(id)) s, COUNT(*) n FROM sales GROUP BY buyer)", "2",
	)
}

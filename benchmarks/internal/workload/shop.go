package workload

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

var (
	//go:embed queries/shop.grammar
	shopGrammar string
	//go:embed queries/shop_tables.sql
	shopTables string
)

// Generated returns queries on the tables of a shop, named g1, g2 and so on. Each depends only on the seed and its number.
func Generated(seed uint64, count int) Suite {
	rules, suite := parseGrammar(shopGrammar), Suite{Name: "generated"}
	for n := range count {
		sql := rules.expand(rand.New(rand.NewPCG(seed, uint64(n))), "{query}", map[string]string{})
		suite.Queries = append(suite.Queries, Query{Name: fmt.Sprint("g", n+1), SQL: sql})
	}
	return suite
}

// ShopTables returns statements with which DuckDB writes a Parquet file of each table into a folder. rows is the number of sales.
func ShopTables(folder string, rows int64) string {
	return strings.NewReplacer("{folder}", strings.ReplaceAll(folder, "'", "''"), "{rows}", strconv.FormatInt(rows, 10)).Replace(shopTables)
}

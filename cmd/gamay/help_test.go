package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandHasHelpWithExamplesAndIsCompleted(t *testing.T) {
	var check func(command *cobra.Command)
	check = func(command *cobra.Command) {
		if command.Short == "" || !strings.Contains(command.Example, command.CommandPath()) {
			t.Errorf("%s lacks a summary or an example", command.CommandPath())
		}
		for _, sub := range command.Commands() {
			typed := append(strings.Fields(command.CommandPath())[1:], "")
			if offered, _, _ := runGamay(t, "", append([]string{"__complete"}, typed...)...); !strings.Contains(offered, sub.Name()+"\t") {
				t.Errorf("%s is not completed", sub.CommandPath())
			}
			check(sub)
		}
	}
	check(newRootCommand())
	if script, _, _ := runGamay(t, "", "completion", "bash"); !strings.Contains(script, "__start_gamay") {
		t.Errorf("the script for bash is %.100q", script)
	}
}

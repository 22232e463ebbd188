package cli_test

import "testing"

func TestOperating(t *testing.T) { runScripts(t, "operate", nil) }

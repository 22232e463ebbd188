package cli_test

import (
	"encoding/json"
	"runtime"
	"strings"
	"testing"
)

func TestAnUnstampedBuildSaysSo(t *testing.T) {
	if code, stdout, _ := run(t, "version"); code != 0 || !strings.HasPrefix(stdout, "cutover devel (go") {
		t.Errorf("exit %d, %q", code, stdout)
	}
	var build struct{ Version, Platform string }
	_, stdout, _ := run(t, "version", "--json")
	if err := json.Unmarshal([]byte(stdout), &build); err != nil || build.Version != "devel" || build.Platform != runtime.GOOS+"/"+runtime.GOARCH {
		t.Errorf("%q, %v", stdout, err)
	}
}

package infra_test

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/assertions"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"

	"github.com/cutover/cutover/infra"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install/iam"
	"github.com/cutover/cutover/internal/install/stack"
)

func TestMain(m *testing.M) {
	if _, err := exec.LookPath(cmp.Or(os.Getenv("JSII_NODE"), "node")); err != nil {
		fmt.Fprintln(os.Stderr, "These tests run the CDK, which needs Node.js 20 or later, and node is not on PATH.")
		os.Exit(1)
	}
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID":         "dummy",
		"AWS_SECRET_ACCESS_KEY":     "dummy",
		"AWS_ENDPOINT_URL":          "http://127.0.0.1:0",
		"AWS_EC2_METADATA_DISABLED": "true",
		"CDK_DISABLE_CLI_TELEMETRY": "true",
	} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	defer jsii.Close()
	m.Run()
}

func parse(t *testing.T, yaml string) *config.Config {
	t.Helper()
	cfg, err := config.Parse("cutover.yaml", []byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func describe(t *testing.T, cfg *config.Config) stack.Stack {
	t.Helper()
	description, err := stack.Describe(cfg, iam.Anywhere)
	if err != nil {
		t.Fatal(err)
	}
	return description
}

// stubBinary returns an ELF header and a name. The construct reads only the header.
func stubBinary(t *testing.T, machine elf.Machine, abi elf.OSABI, name string) []byte {
	t.Helper()
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT)}
	copy(header.Ident[:], elf.ELFMAG)
	header.Ident[elf.EI_CLASS] = byte(elf.ELFCLASS64)
	header.Ident[elf.EI_DATA] = byte(elf.ELFDATA2LSB)
	header.Ident[elf.EI_VERSION] = byte(elf.EV_CURRENT)
	header.Ident[elf.EI_OSABI] = byte(abi)
	var out bytes.Buffer
	if err := binary.Write(&out, binary.LittleEndian, header); err != nil {
		t.Fatal(err)
	}
	return append(out.Bytes(), name...)
}

func newDist(t *testing.T) string {
	t.Helper()
	dist := t.TempDir()
	for _, name := range []string{"deploy", "guard", "hook", "probe", "record", "registry"} {
		if err := os.Mkdir(filepath.Join(dist, name), 0o700); err != nil {
			t.Fatal(err)
		}
		// The file is not executable, as after a download that lost the file modes.
		if err := os.WriteFile(filepath.Join(dist, name, "bootstrap"), stubBinary(t, elf.EM_AARCH64, elf.ELFOSABI_NONE, name), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dist
}

func newStack(outdir string, env *awscdk.Environment) awscdk.Stack {
	app := awscdk.NewApp(&awscdk.AppProps{
		Outdir: &outdir,
		// The template then says which folder each function's code is in.
		Context: &map[string]any{"aws:cdk:enable-asset-metadata": true},
	})
	return awscdk.NewStack(app, jsii.String("Test"), &awscdk.StackProps{Env: env})
}

// synthesized is a synthesized stack. Subtests share one, because a synthesis takes seconds.
type synthesized struct {
	assertions.Template
	outdir string
	stack  awscdk.Stack
}

func synthesize(t *testing.T, cfg *config.Config, env *awscdk.Environment) synthesized {
	t.Helper()
	outdir := t.TempDir()
	stack := newStack(outdir, env)
	if _, err := infra.New(stack, "Cutover", infra.Props{Config: config.ToOpaque(cfg), Dist: newDist(t)}); err != nil {
		t.Fatal(err)
	}
	awscdk.Aspects_Of(stack).Add(cdknag.NewAwsSolutionsChecks(&cdknag.NagPackProps{Reports: jsii.Bool(false)}), nil)
	return synthesized{assertions.Template_FromStack(stack, nil), outdir, stack}
}

type resource[P any] struct {
	Properties P
	Metadata   struct {
		Asset string `json:"aws:asset:path"`
	}
	DeletionPolicy, UpdateReplacePolicy string
	DependsOn                           []string
}

// resourcesOf returns the resources of one type, by logical id.
func resourcesOf[P any](t *testing.T, s synthesized, kind string) map[string]resource[P] {
	t.Helper()
	var found map[string]resource[P]
	convert(t, s.FindResources(&kind, nil), &found)
	return found
}

func convert(t *testing.T, from, to any) {
	t.Helper()
	data, err := json.Marshal(from)
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data, to); err != nil {
		t.Fatal(err)
	}
}

// text is a template's string, with each reference written as ${LogicalID}.
type text string

func (x *text) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(x))
	}
	var call struct {
		Ref    string
		Sub    text     `json:"Fn::Sub"`
		GetAtt []string `json:"Fn::GetAtt"`
		Join   []texts  `json:"Fn::Join"`
	}
	if err := json.Unmarshal(data, &call); err != nil {
		return err
	}
	switch {
	case call.Sub != "":
		*x = call.Sub
	case call.Join != nil:
		*x = text(strings.Join(call.Join[1], call.Join[0][0]))
	case call.GetAtt != nil:
		*x = reference(call.GetAtt[0])
	default:
		*x = reference(call.Ref)
	}
	return nil
}

func reference(id string) text { return text("${" + id + "}") }

// texts is a list of text. A template may write a list of one element as just that element.
type texts []string

func (x *texts) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		data = fmt.Appendf(nil, "[%s]", data)
	}
	var list []text
	err := json.Unmarshal(data, &list)
	for _, element := range list {
		*x = append(*x, string(element))
	}
	return err
}

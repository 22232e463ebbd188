package harness

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"

	"github.com/cutover/cutover/infra"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloudformation"
)

// cdk serializes the use of the one Node process, which jsii can't share between goroutines.
var cdk struct {
	sync.Mutex
	folder string
	// assemblies maps a cutover.yaml to the folder that it was synthesized into.
	assemblies map[string]string
}

// prepareCDK writes a stub for each function's bootstrap, because the CDK would be slow to hash and copy the real binaries. A
// stub is an ELF header, followed by the name of the binary that runs in its place.
func prepareCDK(folder string) error {
	if _, err := exec.LookPath(cmp.Or(os.Getenv("JSII_NODE"), "node")); err != nil {
		return errors.New("these tests run the CDK, which needs Node.js 20 or later, and node is not on PATH")
	}
	cdk.folder, cdk.assemblies = folder, map[string]string{}
	built, err := os.ReadDir(binaries)
	if err != nil {
		return err
	}
	for _, entry := range built {
		dist := filepath.Join(folder, "dist", entry.Name())
		err = errors.Join(err, os.MkdirAll(dist, 0o700), os.WriteFile(filepath.Join(dist, "bootstrap"), append(elfHeader(), entry.Name()...), 0o600))
	}
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_ENDPOINT_URL": "http://127.0.0.1:0",
		"AWS_EC2_METADATA_DISABLED": "true", "CDK_DISABLE_CLI_TELEMETRY": "true",
	} {
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}

func elfHeader() []byte {
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_AARCH64), Version: uint32(elf.EV_CURRENT)}
	copy(header.Ident[:], elf.ELFMAG)
	header.Ident[elf.EI_CLASS] = byte(elf.ELFCLASS64)
	header.Ident[elf.EI_DATA] = byte(elf.ELFDATA2LSB)
	header.Ident[elf.EI_VERSION] = byte(elf.EV_CURRENT)
	data, _ := binary.Append(nil, binary.LittleEndian, header) // A value of fixed size always encodes.
	return data
}

// synthesize returns what cdk deploy would hand to CloudFormation.
func synthesize(yaml string, cfg *config.Config) (cloudformation.Deployment, error) {
	cdk.Lock()
	defer cdk.Unlock()
	out, done := cdk.assemblies[yaml]
	if !done {
		var err error
		if out, err = os.MkdirTemp(cdk.folder, "assembly-"); err != nil {
			return cloudformation.Deployment{}, err
		}
		if err := runCDK(cfg, out); err != nil {
			return cloudformation.Deployment{}, err
		}
		cdk.assemblies[yaml] = out
	}
	template, err := os.ReadFile(filepath.Join(out, cfg.Name+".template.json"))
	return cloudformation.Deployment{Template: template, ImportExisting: true, Code: func(key string) (cloudformation.Code, error) {
		asset := filepath.Join(out, "asset."+strings.TrimSuffix(key, ".zip"))
		stub, err := os.ReadFile(filepath.Join(asset, "bootstrap"))
		return cloudformation.Code{Folder: asset, Command: command(string(bytes.TrimPrefix(stub, elfHeader())))}, err
	}}, err
}

func runCDK(cfg *config.Config, out string) (err error) {
	// The CDK reports what it refuses by panicking.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("synthesize stack %s: %v", cfg.Name, cause)
		}
	}()
	env := &awscdk.Environment{}
	if cfg.Account != "" {
		env.Account = &cfg.Account
	}
	if cfg.Region != "" {
		env.Region = &cfg.Region
	}
	app := awscdk.NewApp(&awscdk.AppProps{Outdir: &out, StackTraces: jsii.Bool(false), TreeMetadata: jsii.Bool(false)})
	stack := awscdk.NewStack(app, &cfg.Name, &awscdk.StackProps{Env: env})
	if _, err := infra.New(stack, "Cutover", infra.Props{Config: config.ToOpaque(cfg), Dist: filepath.Join(cdk.folder, "dist")}); err != nil {
		return err
	}
	app.Synth(nil)
	return nil
}

package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install"
)

const (
	manifestPartition = install.ReleasePrefix + "#stack"
	manifestEntry     = "manifest"
	configEntry       = "config#"
	// configPartSize leaves room, within DynamoDB's 400 KB for an item, for base64.
	configPartSize = 280_000
)

// storedManifest is a manifest, with the number of items that hold its config. Parts beyond that are left from a larger config.
type storedManifest struct {
	install.Manifest
	ConfigParts int `json:"config_parts,omitempty"`
}

// LoadManifest implements reconcile.Store. It returns the zero value where cutover is not installed, or only its table is left.
func (t *Table) LoadManifest(ctx context.Context) (install.Manifest, error) {
	manifest, _, err := load[install.Manifest](ctx, t, manifestPartition, manifestEntry)
	if awsapi.HasCode(err, "ResourceNotFoundException") {
		return install.Manifest{}, nil
	}
	return manifest, err
}

// SaveManifest implements reconcile.Store. The manifest and its config land together.
func (t *Table) SaveManifest(ctx context.Context, manifest install.Manifest) error {
	var (
		writes []types.TransactWriteItem
		text   []byte
		err    error
	)
	put := func(stored item, encodeErr error) {
		writes, err = append(writes, types.TransactWriteItem{Put: &types.Put{TableName: t.name, Item: stored}}), errors.Join(err, encodeErr)
	}
	if manifest.Config != nil {
		text, err = manifest.Config.MarshalValidated()
	}
	for part := range slices.Chunk(text, configPartSize) {
		put(encode(document{Partition: manifestPartition, Entry: fmt.Sprintf("%s%02d", configEntry, len(writes))}, part))
	}
	put(encode(document{Partition: manifestPartition, Entry: manifestEntry}, storedManifest{manifest, len(writes)}))
	if err == nil {
		_, err = t.api.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: writes})
	}
	return awsapi.Wrap(err, "write the manifest to table %s", *t.name)
}

// LoadInstalled is LoadManifest that also fills in Config. That stays nil if the functions are of a release that stored none.
func (t *Table) LoadInstalled(ctx context.Context) (install.Manifest, error) {
	items, err := t.queryItems(ctx, manifestPartition)
	if awsapi.HasCode(err, "ResourceNotFoundException") {
		return install.Manifest{}, nil
	}
	if err != nil || len(items) == 0 {
		return install.Manifest{}, err
	}
	// The manifest's entry sorts after those of the config's parts.
	manifest, _, err := decode[storedManifest](items[len(items)-1])
	if err != nil || manifest.ConfigParts == 0 {
		return manifest.Manifest, err
	}
	var text []byte
	for _, stored := range items[:min(manifest.ConfigParts, len(items)-1)] {
		part, _, err := decode[[]byte](stored)
		if err != nil {
			return install.Manifest{}, err
		}
		text = append(text, part...)
	}
	manifest.Config, err = config.Decode("the installed config", text)
	return manifest.Manifest, err
}

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/statekeep/statekeep/test/fakecloud"
)

type provider struct {
	rpc.UnimplementedResourceProviderServer
}

func (provider) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{Version: "1.0.0"}, nil
}

func (provider) GetSchema(context.Context, *rpc.GetSchemaRequest) (*rpc.GetSchemaResponse, error) {
	const properties = `{"name":{"type":"string"},"value":{"type":"string"},"zone":{"type":"string"}}`
	return &rpc.GetSchemaResponse{Schema: fmt.Sprintf(
		`{"name":"fake","version":"1.0.0","resources":{%q:{"properties":%s,"inputProperties":%[2]s}}}`,
		fakecloud.ThingType, properties)}, nil
}

func (provider) Configure(context.Context, *rpc.ConfigureRequest) (*rpc.ConfigureResponse, error) {
	return &rpc.ConfigureResponse{}, nil
}

func (provider) Check(_ context.Context, request *rpc.CheckRequest) (*rpc.CheckResponse, error) {
	return &rpc.CheckResponse{Inputs: request.GetNews()}, nil
}

func (provider) Diff(_ context.Context, request *rpc.DiffRequest) (*rpc.DiffResponse, error) {
	differs := func(name string) bool { return field(request.GetOlds(), name) != field(request.GetNews(), name) }
	switch {
	case differs("zone"):
		return &rpc.DiffResponse{Changes: rpc.DiffResponse_DIFF_SOME, Replaces: []string{"zone"}}, nil
	case differs("value"):
		return &rpc.DiffResponse{Changes: rpc.DiffResponse_DIFF_SOME}, nil
	default:
		return &rpc.DiffResponse{Changes: rpc.DiffResponse_DIFF_NONE}, nil
	}
}

func (provider) Create(ctx context.Context, request *rpc.CreateRequest) (*rpc.CreateResponse, error) {
	thing, err := call(ctx, "create", "", request.GetProperties())
	return &rpc.CreateResponse{Id: thing.ID, Properties: request.GetProperties()}, err
}

func (provider) Read(ctx context.Context, request *rpc.ReadRequest) (*rpc.ReadResponse, error) {
	thing, err := call(ctx, "read", request.GetId(), nil)
	properties := &structpb.Struct{Fields: map[string]*structpb.Value{
		"name":  structpb.NewStringValue(thing.Name),
		"value": structpb.NewStringValue(thing.Value),
		"zone":  structpb.NewStringValue(field(request.GetProperties(), "zone")),
	}}
	return &rpc.ReadResponse{Id: thing.ID, Properties: properties, Inputs: properties}, err
}

func (provider) Update(ctx context.Context, request *rpc.UpdateRequest) (*rpc.UpdateResponse, error) {
	_, err := call(ctx, "update", request.GetId(), request.GetNews())
	return &rpc.UpdateResponse{Properties: request.GetNews()}, err
}

func (provider) Delete(ctx context.Context, request *rpc.DeleteRequest) (*emptypb.Empty, error) {
	_, err := call(ctx, "delete", request.GetId(), nil)
	return &emptypb.Empty{}, err
}

func field(properties *structpb.Struct, name string) string {
	return properties.GetFields()[name].GetStringValue()
}

var cloud = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

func call(ctx context.Context, operation, id string, properties *structpb.Struct) (thing fakecloud.Thing, _ error) {
	body, err := json.Marshal(fakecloud.Thing{ID: id, Name: field(properties, "name"),
		Value: field(properties, "value")})
	if err != nil {
		return thing, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, os.Getenv(fakecloud.URLVariable)+"/"+operation,
		bytes.NewReader(body))
	if err != nil {
		return thing, err
	}
	response, err := cloud.Do(request)
	if err != nil {
		return thing, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return thing, fmt.Errorf("the cloud refused the %s", operation)
	}
	err = json.NewDecoder(response.Body).Decode(&thing)
	return thing, err
}

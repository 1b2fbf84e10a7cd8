package postrender_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/hpafix/hpafix/postrender"
)

const rendered = `apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 5
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  template:
    spec:
      containers:
        - name: app
`

func Example() {
	renderer, err := postrender.New(postrender.Options{Requests: map[string]string{"cpu": "250m"}})
	if err != nil {
		log.Fatal(err)
	}
	// With Helm's SDK, set install.PostRenderer = renderer, and Helm makes this call.
	repaired, err := renderer.Run(bytes.NewBufferString(rendered))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(repaired)
	// Output:
	// apiVersion: autoscaling/v2
	// kind: HorizontalPodAutoscaler
	// metadata: {name: web}
	// spec:
	//   scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
	//   maxReplicas: 5
	// ---
	// apiVersion: apps/v1
	// kind: Deployment
	// metadata: {name: web}
	// spec:
	//   template:
	//     spec:
	//       containers:
	//         - name: app
	//           resources:
	//             requests:
	//               cpu: 250m
}

func ExampleRenderer_Repair() {
	renderer, err := postrender.New(postrender.Options{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := renderer.Repair(postrender.File{Name: "web.yaml", Content: []byte(rendered)})
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range result.Findings {
		fmt.Println(f.Severity, f.Rule, f.Object, "fixed:", f.Fixed)
	}
	// Output:
	// error requests Deployment web fixed: false
	// warning replicas Deployment web fixed: false
}

// Package bench measures the whole engine. Run it with
//
//	go test ./bench -bench . -benchtime 20000x
package bench

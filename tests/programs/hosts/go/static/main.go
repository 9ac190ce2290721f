// No preload reaches a static program, but its children get one.
package main

import (
	"fmt"
	"os"
	"os/exec"
)

func main() {
	output, err := exec.Command("sh", "-c", "echo child; exit 2").CombinedOutput()
	fmt.Println(string(output), err)
	os.Exit(3)
}

# A chore that runs once on every node.
#
#   drover run examples/sysbatch.nomad

job "sysbatch" {
  type = "sysbatch"

  group "chore" {
    task "survey" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "echo \"$NODE runs $KERNEL\""]
      }

      env {
        NODE   = "${node.unique.name}"
        KERNEL = "${attr.kernel.name}"
      }
    }
  }
}

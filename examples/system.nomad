# One allocation on every node, including the nodes that join later.
#
#   drover run examples/system.nomad

job "system" {
  type = "system"

  group "watch" {
    update {
      max_parallel     = 1
      min_healthy_time = "500ms"
    }

    task "pulse" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "trap exit INT; while echo \"$NODE is up\"; do sleep 60 & wait; done"]
      }

      env {
        NODE = "${node.unique.name}"
      }
    }
  }
}

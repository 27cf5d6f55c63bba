# A web service that listens only on its own loopback, and a client that reaches it through the mesh.
# Bridge networks need root, and the client needs curl.
#
#   sudo drover dev examples/mesh.nomad
#   drover logs -f mesh client

job "mesh" {
  update {
    min_healthy_time = "1s"
  }

  group "web" {
    count = 2

    network {
      mode = "bridge"
    }

    service {
      name = "mesh-web"
      port = 8080

      check {
        type     = "http"
        path     = "/"
        expose   = true
        interval = "1s"
        timeout  = "1s"
      }

      connect {
        sidecar_service {}
      }
    }

    task "web" {
      driver         = "raw_exec"
      shutdown_delay = "1s"

      config {
        command = "drover"
        args    = ["hello", "127.0.0.1:8080", "Hello from ${NOMAD_ALLOC_NAME}"]
      }
    }
  }

  group "client" {
    network {
      mode = "bridge"
    }

    service {
      name = "mesh-client"

      connect {
        sidecar_service {
          proxy {
            upstreams {
              destination_name = "mesh-web"
              local_bind_port  = 9000
            }
          }
        }
      }
    }

    task "client" {
      driver      = "raw_exec"
      kill_signal = "SIGTERM"

      config {
        command = "/bin/sh"
        args    = ["-c", "while sleep 1; do curl -s ${NOMAD_UPSTREAM_ADDR_mesh_web}; done"]
      }
    }
  }
}

# The controller's image: no shell, no package manager, no root. docs/install.md shows its use.
FROM debian:bookworm-slim AS build
WORKDIR /src
COPY hack/setup hack/
# The image carries this stage's libraries, so they get their security updates first.
RUN apt-get update && apt-get upgrade -y && hack/setup build
COPY Makefile ./
COPY lib lib
COPY controller controller
COPY deploy/rootfs deploy/
RUN make -j"$(nproc)" build/slicegate && deploy/rootfs build/slicegate /rootfs

FROM scratch
COPY --from=build /rootfs /
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/slicegate"]

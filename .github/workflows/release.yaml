name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  checks:
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: checks
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: write
      packages: write
      # For npm's provenance.
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: '24'
          registry-url: https://registry.npmjs.org
          package-manager-cache: false
      - uses: azure/setup-helm@v4
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3

      - name: Check the tag and the changelog
        run: |
          version=$(node -p 'require("./package.json").version')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, and package.json has $version."
            exit 1
          fi
          mkdir "$RUNNER_TEMP/release"
          awk -v version="$version" '/^## / { inside = $2 == version; next } inside' CHANGELOG.md >"$RUNNER_TEMP/notes.md"
          if [ ! -s "$RUNNER_TEMP/notes.md" ]; then
            echo "::error::CHANGELOG.md has no section \"## $version\"."
            exit 1
          fi
          {
            echo "VERSION=$version"
            echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}"
            echo "SOURCE=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
            echo "OUT=$RUNNER_TEMP/release"
          } >>"$GITHUB_ENV"

      - name: Build the package, its Krew manifest and the chart
        run: |
          npm ci --ignore-scripts
          npm pkg set repository.type=git "repository.url=git+$SOURCE.git"
          npm pack --pack-destination "$OUT"
          node --import tsx scripts/krew-manifest.ts "$OUT/annotation-guard-$VERSION.tgz" "$SOURCE" >"$OUT/annotation-guard.yaml"
          sed -i "s|^  repository: annotation-guard$|  repository: $IMAGE|" manifests/chart/values.yaml
          helm template manifests/chart | grep -F "$IMAGE:$VERSION"
          # Helm gives its archive the name that npm's has.
          helm package manifests/chart --destination "$RUNNER_TEMP"
          cp "$RUNNER_TEMP/annotation-guard-$VERSION.tgz" "$OUT/annotation-guard-chart-$VERSION.tgz"

      - name: Publish the image and the chart
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker buildx build --platform linux/amd64,linux/arm64 --push --tag "$IMAGE:$VERSION" \
            --label "org.opencontainers.image.source=$SOURCE" \
            --label "org.opencontainers.image.version=$VERSION" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" .
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          helm push "$OUT/annotation-guard-chart-$VERSION.tgz" "oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"

      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          flags=()
          [[ $VERSION != *-* ]] || flags=(--prerelease)
          gh release create "v$VERSION" --verify-tag --notes-file "$RUNNER_TEMP/notes.md" "${flags[@]}" "$OUT"/*

      # Last, since npm never takes a version twice.
      - name: Publish the package
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          tag=latest
          [[ $VERSION != *-* ]] || tag=next
          npm publish "$OUT/annotation-guard-$VERSION.tgz" --provenance --access public --tag "$tag"

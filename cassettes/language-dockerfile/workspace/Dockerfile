FROM scratch AS measure

FROM scratch
COPY --from=measure /a /a

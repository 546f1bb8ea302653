import pytest
from lsprotocol import converters, types

from lsptape.recorder.languages import BUILT_IN, FALLBACKS
from lsptape.recorder.languages.linters import LINTERS
from lsptape.recorder.lsp.handshake import initialize_params

CONVERTER = converters.get_converter()


def without_nulls(params):
    return {key: value for key, value in params.items() if value is not None}


@pytest.mark.parametrize("spec", [*BUILT_IN, *FALLBACKS, *LINTERS], ids=lambda spec: spec.name)
def test_the_protocol_knows_each_field_of_the_handshake(spec):
    for launch in spec.launches:
        params = initialize_params("/project", launch)
        known = CONVERTER.unstructure(CONVERTER.structure(params, types.InitializeParams))
        assert without_nulls(known) == without_nulls(params)


def test_it_takes_every_kind_of_symbol():
    capabilities = initialize_params("/project", BUILT_IN[0].launches[0])["capabilities"]
    assert capabilities["workspace"]["symbol"]["symbolKind"]["valueSet"] == [*types.SymbolKind]

import asyncio

import runsdk


def test_runs_that_outgrow_the_budget_together_all_complete():
    source = "const held = new Uint8Array(100e6).fill(1); await meet(); return held[0]"
    calls = []

    async def main():
        async with runsdk.Runtime(pool={"memory_bytes": 160 << 20}) as runtime:

            @runtime.function("meet")
            async def meet() -> None:
                calls.append(1)
                while len(calls) < 3:  # noqa: ASYNC110
                    await asyncio.sleep(0.01)

            outcomes = await asyncio.gather(*(runtime.run(source) for _ in range(3)))
            return outcomes, await runtime.stats()

    outcomes, stats = asyncio.run(main())
    assert [outcome.value for outcome in outcomes] == [1, 1, 1]
    assert len(calls) == 3
    assert stats.evictions >= 2
    assert stats.memory_budget_bytes == 160 << 20

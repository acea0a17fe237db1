// Calls the drop-in by P/Invoke, the way ManagedCuda does: the allocators, a resize and the frees.
// docs/dotnet.md says how the names of ManagedCuda's libraries find the drop-in's.

using System;
using System.Runtime.InteropServices;

[StructLayout(LayoutKind.Sequential)]
struct NppiSize { public int width, height; }

[StructLayout(LayoutKind.Sequential)]
struct NppiRect { public int x, y, width, height; }

static class Npp
{
    // Older releases of ManagedCuda pass the length in 32 bits, and newer ones as a size_t.
    [DllImport("npps64_13")] public static extern IntPtr nppsMalloc_32f(int nSize);
    [DllImport("npps64_13")] public static extern IntPtr nppsMalloc_8u(UIntPtr nSize);
    [DllImport("npps64_13")] public static extern void nppsFree(IntPtr pValues);

    [DllImport("nppisu64_13")] public static extern IntPtr nppiMalloc_8u_C1(int width, int height, ref int step);
    [DllImport("nppisu64_13")] public static extern void nppiFree(IntPtr pData);

    [DllImport("nppig64_13")]
    public static extern int nppiResize_8u_C1R(IntPtr src, int srcStep, NppiSize srcSize, NppiRect srcRoi,
                                               IntPtr dst, int dstStep, NppiSize dstSize, NppiRect dstRoi, int mode);

    [DllImport("nppc64_13")] public static extern IntPtr nppGetGpuName();
}

// The allocators give GPU memory if there is a GPU, and host memory if not.
static class Memory
{
    [DllImport("nvcuda")] static extern int cuMemcpyHtoD_v2(IntPtr to, byte[] from, UIntPtr bytes);
    [DllImport("nvcuda")] static extern int cuMemcpyDtoH_v2(byte[] to, IntPtr from, UIntPtr bytes);

    static readonly bool OnHost = Marshal.PtrToStringAnsi(Npp.nppGetGpuName()) == "CPU";

    public static void Write(byte[] from, IntPtr to)
    {
        if (OnHost) Marshal.Copy(from, 0, to, from.Length);
        else Program.Check(cuMemcpyHtoD_v2(to, from, (UIntPtr)from.Length) == 0, "copying to the GPU");
    }

    public static void Read(IntPtr from, byte[] to)
    {
        if (OnHost) Marshal.Copy(from, to, 0, to.Length);
        else Program.Check(cuMemcpyDtoH_v2(to, from, (UIntPtr)to.Length) == 0, "copying from the GPU");
    }
}

static class Program
{
    const int NPPI_INTER_LINEAR = 2;

    public static void Check(bool succeeded, string action)
    {
        if (!succeeded) throw new InvalidOperationException(action + " failed; OPP_LOG=1 says why");
    }

    static void Main()
    {
#if NETCOREAPP
        // Mono reads the same mapping from Resize.exe.config.
        NativeLibrary.SetDllImportResolver(typeof(Npp).Assembly, (name, assembly, path) =>
            NativeLibrary.Load(name == "nvcuda" ? "libcuda.so.1" : "lib" + name.Split("64_")[0] + ".so.13"));
#endif
        IntPtr floats = Npp.nppsMalloc_32f(1000);
        IntPtr bytes = Npp.nppsMalloc_8u((UIntPtr)1000);
        Check(floats != IntPtr.Zero && bytes != IntPtr.Zero, "allocating signals");
        Npp.nppsFree(floats);
        Npp.nppsFree(bytes);

        int srcStep = 0, dstStep = 0;
        IntPtr src = Npp.nppiMalloc_8u_C1(2, 1, ref srcStep);
        IntPtr dst = Npp.nppiMalloc_8u_C1(4, 2, ref dstStep);
        try
        {
            Check(src != IntPtr.Zero && dst != IntPtr.Zero, "allocating images");
            Memory.Write(new byte[] { 0, 80 }, src);
            int status = Npp.nppiResize_8u_C1R(
                src, srcStep, new NppiSize { width = 2, height = 1 }, new NppiRect { width = 2, height = 1 },
                dst, dstStep, new NppiSize { width = 4, height = 2 }, new NppiRect { width = 4, height = 2 },
                NPPI_INTER_LINEAR);
            Check(status == 0, "nppiResize");
            var secondRow = new byte[4];
            Memory.Read(dst + dstStep, secondRow);
            Console.WriteLine("step " + dstStep + ": " + string.Join(" ", secondRow));
        }
        finally
        {
            Npp.nppiFree(src);
            Npp.nppiFree(dst);
        }
    }
}
